"""Public data sets and encoders: their downloads, parsers and preparation."""
