"""Corpora, taxonomies, readers, splits and downloads."""
