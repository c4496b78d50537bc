"""Methods that accept any corpus."""
