"""A live URL to a Response, politely.

`downloader.Downloader` is the interface for a crawl. Its owner gives it `tasks.Task`s with `add`, and calls `dispatch`
and `receive` in a loop, sleeping until `next_event`. It knows the crawl only through a `downloader.Client`, which
supplies tasks and takes their final answers, and makes requests only through the function that it is given.
`http.fetch` makes one request, in any thread or process.

A task goes through these, each in a file of its own:

    slots      a queue for each host, and whose turn it is
    robots     whether robots.txt allows it
    cache      whether the previous crawl has it
    throttle   how soon its host may be asked
    cookies    what it carries, and what its answer sets
    http       the request itself, by requests: see also adapter, sockets, guard and body
    retries    whether it is tried again
    outages    whether a failure is the page's or the whole host's

`clew.HttpFetcher`, which has no loop, uses robots, throttle, cookies, http and retries directly.
"""
