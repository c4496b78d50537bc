"""The commands as Python functions, on a DataFrame or a path. `labelspace.NAME` gives each."""
