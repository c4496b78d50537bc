"""The LSCL paper's methods and baselines, and the usual cures for imbalance."""
