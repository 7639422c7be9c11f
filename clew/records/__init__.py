"""Tables from a saved crawl. Among pages that share a template, what is constant is a label and what varies is data.

1. `groups` puts pages with the same markup together.
2. `alignment` matches the children of one element across those pages, by class and by label.
3. `learning` does that from the root down, and gives a `template`. What varies is a field, and what repeats is a list.
4. `tables` makes columns of the fields, and reads every page's rows into a temporary file.

`selectors` reads the columns that a user names instead. All of them see a page as a tree of `parts`.
"""
