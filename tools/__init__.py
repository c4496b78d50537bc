"""Tools for the maintainers. They are not part of the installed package."""
