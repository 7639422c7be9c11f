"""The steps of one URL, from the queue to the store. `run.crawled` is the entry point, and `loop.crawl` repeats them.

1. Admit. The frontier records the URL as queued, or as skipped by a rule: `run.begin` for a seed, step 5 for a link.
2. Judge. A driver claims the URL. At its turn, the trap judge passes or skips it, from earlier outcomes alone.
3. Fetch. An archive (`offline`) or the downloader (`web`) gives a Response. This may start before the URL's turn.
4. Parse. A worker gives a Page. A JavaScript app is rendered in a browser first (`apps`).
5. Process. `Pipeline.process` records a failure, a redirect or a sitemap. For a page, it lets the judge learn from
   it, admits its links and saves it.
6. Checkpoint. The loop commits about once a second, and `run` ends by writing the report from the store.

In a live crawl, one coroutine takes each URL through steps 2 to 5: `live.LiveDriver._visit`. When the queue is empty,
the crawl samples the URLs that wait for credit, and requests suspect answers again (`rechecks`). It then looks for
soft 404s (`soft404`) and for pages that are no longer linked.

The frontier, the traps, the downloader and the archives do not import each other. This package connects them.
"""
