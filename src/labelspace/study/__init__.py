"""Studies: their schema, and the runs that they need."""
