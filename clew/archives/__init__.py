"""Corpora and WARC files, read and written.

    detect.open_archive   a path -> an `archive.Archive`, which can `locate` a URL's record and `read` it as a Response
    corpus.write_corpus   Responses -> a course corpus
    warc.write_warc       Responses -> a WARC file

This package knows nothing of a crawl's state.
"""
