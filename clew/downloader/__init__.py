"""A live URL to a Response, politely."""
