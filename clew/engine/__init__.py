"""The way of one URL, from the queue to the store."""
