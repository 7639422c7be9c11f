"""Which URLs exist, and which is next."""
