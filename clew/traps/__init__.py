"""Learned traps and duplicates. The rules that need only a URL are in clew.rules.

A URL is left out only on evidence: its family's pages repeat what the crawl has, or hold nothing of their own.
`judge.Judge` is the way in. It checks an entry before the fetch, and observes the page after it.
It knows the frontier and the URL rules only through `protocols`.

    shapes, families, kinship   which families a URL belongs to
    novelty, lines, duplicates  what a page has that no other had
    knowledge                   what else the crawl has seen: headings, subjects, templates and noise
    evidence                    whether that makes it a page of its own, a repeat, or empty
    experiments                 the extra requests that tell noise from text, and real records from made-up pages
    learning                    closing families, sampling them, and opening them again
    guesses                     letting the server settle what a URL rule can only guess
"""
