"""Sphinx's settings for the manual. `make docs` builds it, with the repository as its source."""

from labelspace import __version__

project, release = "labelspace", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinxcontrib.mermaid"]
html_theme = "furo"
html_show_copyright = False

root_doc = "docs/index"
include_patterns = ["*.md", "config/*.md", "docs/*", "results/reference/*/tables/*.md"]
exclude_patterns = [".*", "logs", "resources", "site", "src", "tests"]

myst_heading_anchors = 4
myst_fence_as_directive = ["mermaid"]
autodoc_typehints = "none"
autodoc_member_order = "bysource"
suppress_warnings = ["misc.highlighting_failure", "toc.not_included"]
