"""Design sweeps and Monte Carlo on a surrogate."""
