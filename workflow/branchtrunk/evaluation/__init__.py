"""Test errors and the choice of the best variant."""
