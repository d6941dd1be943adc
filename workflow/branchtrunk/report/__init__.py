"""The table and the page that sum up all studies."""
