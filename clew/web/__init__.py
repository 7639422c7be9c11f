"""`clew serve`: pages and a JSON API over jobs, each an ordinary state folder crawled by a process of its own."""
