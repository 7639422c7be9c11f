"""The crawler's rules. This file is yours to edit: `python main.py CORPUS` obeys it.

Remove a rule, retune one, write your own (docs/coursework.md shows how), edit a method or override
`extract_next_links`. An edit that changes which URLs are crawled needs --restart. After a pause, your code is run
again over the saved URLs, so it may count and remember whatever it likes.

Some traps cannot be seen in a URL, such as a calendar that has run out of events. Clew learns those while crawling:
see docs/traps.md.
"""

from typing import Any

from clew import rules
from clew.starter import BaseCrawler


class Crawler(BaseCrawler):
    # The first rule that refuses a URL is recorded with it. `python main.py why URL` says which that was.
    RULES = (
        # URLs that are not pages of this site. These are not traps.
        rules.Scheme(),  # mailto:, javascript:, ftp:
        rules.MissingHost(),
        rules.Scope(),  # the seeds' hosts and their subdomains, or --allow
        rules.Asset(),  # .pdf, .png, .zip
        # One page under endless URLs. The URL is queued without these parameters.
        rules.SessionId(),  # ?PHPSESSID=..., ;jsessionid=...
        rules.Tracking(),  # ?utm_source=...
        # URLs that are too long or repetitive, as endlessly generated links become.
        rules.Length(limit=512),
        rules.PathDepth(limit=15),
        rules.RepeatedRuns(limit=1),  # /a/b/a/b/
        rules.RepeatedSegments(limit=2),  # /a/x/a/y/a/
        rules.ParameterCount(limit=8),
        rules.RepeatedParameters(limit=2),  # ?a=1&a=2&a=3
        rules.QueryLength(limit=256),
        # Links that do something rather than show something.
        rules.Action(),  # reply, share, log in, edit, sort a folder listing
        rules.CmsApi(),  # /wp-json/
    )

    def is_valid(self, url: str) -> bool:
        """Whether to crawl a URL. One that you refuse here is recorded under the rule "custom"."""
        return self.broken_rule(url) is None

    def start_crawling(self) -> None:
        """The course's plain loop. Edit it, and main.py runs yours.

        Until then it runs the loop in clew/engine/loop.py, which adds workers and learned traps.
        """
        from analytics import Analytics

        with Analytics(self) as analytics:
            while self.frontier.has_next_url():
                url_data = self.corpus.fetch_url(self.frontier.urls_queue[0])
                for link in self.extract_next_links(url_data):
                    if self.is_valid(link) and self.corpus.get_file_name(link):
                        self.frontier.add_url(link)
                analytics.add_page(url_data)
                self.frontier.get_next_url()  # last, so that Ctrl-C in mid-page leaves the page in the queue


def crawl(start_url: str, fetcher: Any, max_pages: int = 50, *, workers: int = 1) -> list[str]:
    """The URLs of one host in breadth-first order, by `fetcher.get_urls(url)`, with no rules and no files."""
    import clew

    return clew.crawl(start_url, fetcher, max_pages, workers=workers)
