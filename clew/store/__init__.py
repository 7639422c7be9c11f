"""The state folder and the SQLite file in it. One crawl writes; any number of others read.

Every SQL statement and stored name is here. Open a `folder.StateFolder` with `database.writing` or `database.reading`,
and hand the Store to the typed functions of the module for a table:

    meta           single values, as the attributes of `store.meta`
    urls, queue    every URL and its fate, and those that are queued
    keys           which URL has a key
    pages, codec   downloads, and how their text and links are packed
    words          the totals of words
    tables         hosts, families and trials, as rows by name
    reporting      the queries of the reports

`schema` describes the tables, and `migrations` brings older files up to them.
"""
