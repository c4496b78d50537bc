"""The recipe, fitting a set of methods, and choosing the best."""
