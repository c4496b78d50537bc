"""One module a method. The file's name, with hyphens for underscores, is the method's name."""
