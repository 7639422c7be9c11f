"""`clew serve`: web pages and a JSON API for jobs. Each job is an ordinary state folder, crawled by its own process."""
