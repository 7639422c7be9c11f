"""The course's interface: what the five top-level files inherit, and how a student's edits to them reach a crawl.

The top-level files repeat the methods that students are likely to edit. A method whose code still equals the base
class's counts as unedited, and Clew's own loop never calls it.
"""

from clew.starter.analytics import BaseAnalytics
from clew.starter.corpus import BaseCorpus
from clew.starter.counting import CountedPage
from clew.starter.crawler import BaseCrawler
from clew.starter.frontier import BaseFrontier

__all__ = ["BaseAnalytics", "BaseCorpus", "BaseCrawler", "BaseFrontier", "CountedPage"]
