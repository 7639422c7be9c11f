"""The state folder and the SQLite file in it. One crawl writes; any number of others read.

Every SQL statement and stored name is here. Open a `folder.StateFolder` with `database.writing` or `database.reading`,
and hand the Store to the typed functions of the module for a table:

    meta                    single values, as the attributes of `store.meta`
    urls, queue, keys       every URL and its fate, the queued URLs, and the index by key
    pages, anchors, codec   downloads, and how their text and links are packed
    outlines                the simple HTML that stands in for a body that was not kept
    tables, evidence        hosts, and what the trap judge has learned
    robots, fetching        what the downloader keeps, and the previous crawl

The reports' queries are in `figures`, `graph`, `checks`, `listings`, `texts`, `exports` and their like.
`schema` describes the tables, and `migrations` brings older files up to them.

Memory holds only bounded parts of the file:

    the queue        2,048 URLs in breadth-first order; otherwise 64 for each of up to 5,000 hosts
    URLs seen        caches of 600,000 links and 200,000 embedded URLs; the file's index keeps deduplication exact
    new keys         40 MB, written a slice at a time
    hosts, families  20,000 rows each, read back on demand
    fingerprints     the last 100,000; the rest are looked up in the file
    SQLite's cache   16 to 200 MB as the crawl grows

A checkpoint writes only what changed: the new rows, a page of the queue for each host that gained a URL, and the slices
of keys that were flushed. Past 10 million URLs those slices grow with the crawl.
"""
