"""Crawl a corpus or a site with the code in crawler.py and analytics.py, and write analytics.txt.

python main.py path/to/corpus
python main.py --help
"""

import sys


def load_crawler() -> type:
    """Called only by the commands that need it, so `status` and `pause` work while crawler.py is half edited."""
    from crawler import Crawler

    return Crawler


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Clew needs Python 3.11 or later.")
    try:
        from clew.cli import main

        main(load_crawler=load_crawler)  # this exits, so code after it never runs
    except ModuleNotFoundError as error:
        sys.exit(f'The package "{error.name}" is not installed: run "python -m pip install -e ." beside main.py.')
