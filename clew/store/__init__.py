"""The state folder and the SQLite file in it. One crawl writes; any number of others read."""
