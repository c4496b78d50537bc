"""Featurizers: fitted on the training texts, they turn any text into arrays."""
