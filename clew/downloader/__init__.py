"""A live URL to a Response, politely.

`await Downloader.get(order)` takes one request through these steps, each in a file of its own:

    robots     whether robots.txt allows it
    cache      whether the previous crawl has it
    hosts      its host's state, and its limit on requests at a time
    throttle   how soon that host may be asked
    cookies    the cookies that it sends, and those that its answer sets
    http       the request itself, by requests: see also adapter, sockets, guard, body and redaction
    retries    whether it is tried again
    outages    whether a failure is the page's or the whole host's

The pages of a crawl, link checks, probes, a rendered page's own requests and `clew.HttpFetcher` all go this way.
"""
