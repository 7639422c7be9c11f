"""What each page says for itself, apart from its site's template. All of it is worked out from the store."""
