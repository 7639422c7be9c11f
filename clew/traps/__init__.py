"""Learned traps and duplicates. The rules that need only a URL are in clew.rules.

Each URL belongs to a few nested families, and each family has credit. A page with new content earns credit, and other
pages spend it. The URLs of a family without credit wait, and are sampled when nothing else is queued.

    judge        the interface: whether to fetch a URL, and what its page earns or costs
    tuning       every tuned number
    families     the families of a URL
    fingerprint  a page as hashes, made in a worker
    phrases      the phrases that the crawl has seen
    worth        what a page is worth to its families
    probes       extra requests that show a server's noise, and whether it generates a page for any URL
    sampling     which waiting URLs to fetch although their family has no credit
    trials       URLs that a rule would refuse but is not sure about
    duplicates   pages with the same text, or nearly
"""
