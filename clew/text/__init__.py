"""Each page's own text, without its site's template. All of it is computed from the store."""
