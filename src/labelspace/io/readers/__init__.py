"""One reader per file format. Each has `read(path, wanted, dialect)`, which returns a `Table`."""
