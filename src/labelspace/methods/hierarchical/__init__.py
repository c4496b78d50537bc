"""The HCL-MTC paper's method and baselines."""
