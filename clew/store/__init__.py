"""The state folder and the SQLite file in it. One crawl writes; any number of others read.

Every SQL statement and stored name is here. Open a `folder.StateFolder` with `database.writing` or `database.reading`,
and hand the Store to the typed functions of the module for a table:

    meta                    single values, as the attributes of `store.meta`
    urls, queue, keys       every URL and its fate, those that are queued, and which has a key
    pages, anchors, codec   downloads, and how their text and links are packed
    words, word_totals      the totals of words, written and read
    tables, evidence        hosts, and what the trap judge has learned
    robots, fetching        what the downloader keeps

The reports' queries are in `figures`, `gaps`, `graph`, `checks`, `listings`, `texts`, `exports` and their like.
`schema` describes the tables, and `migrations` brings older files up to them.
"""
