"""Compares our methods with their authors' code. There is one module per repository."""
