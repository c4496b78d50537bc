"""The corpus, the taxonomy and the splits."""
