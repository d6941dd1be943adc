"""The typed study config."""
