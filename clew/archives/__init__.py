"""Corpora and WARC files, read and written."""
