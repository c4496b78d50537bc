"""Keeping a model right: wrong labels, drift, rows to label, and one model against another."""
