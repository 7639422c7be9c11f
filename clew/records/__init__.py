"""Tables from a saved crawl. Among pages that share a template, what is constant is a label and what varies is data.

1. `groups` puts pages with the same markup together.
2. `alignment` matches the children of one place across those pages, by label, by class and last by position.
3. `template` does that from the root down, on a sample. What varies is a column, and what repeats is a list.
4. `tables` names the columns, and reads every page into a temporary file.

`selectors` reads the columns that a user names instead.
"""
