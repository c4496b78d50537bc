"""Users' files and Python values, in and out, with one reader per format."""
