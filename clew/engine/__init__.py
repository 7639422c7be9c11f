"""The way of one URL, from the queue to the store. `run.run` is the way in, and `loop.crawl` goes round these steps.

1. Admit. The frontier records it as queued, or as skipped by a rule: `run.begin` for a seed, step 5 for a link.
2. Claim. A driver claims the next entry, and the trap judge lets it pass or skips it.
3. Fetch. An archive gives a Response (`offline`), or the downloader does (`live`).
4. Parse. A worker gives a Page, after the browser if it is an app (`apps`).
5. Process. `Pipeline.process`: a failure, a redirect or a sitemap; or else duplicates, traps, its links, and its row.
6. Checkpoint. The loop commits about once a second, and `run` ends by writing the report from the store.

The frontier, the traps, the downloader and the archives know nothing of each other. Their results meet here.
"""
