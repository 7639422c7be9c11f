"""Crawl a corpus or a site with the rules in crawler.py, and write analytics.txt.

python main.py path/to/corpus
python main.py --help
"""

import sys

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Clew needs Python 3.11 or later.")
    try:
        from clew.cli import main
        from crawler import Crawler

        main(crawler=Crawler)
    except ModuleNotFoundError as error:
        sys.exit(
            f'The package "{error.name}" is not installed: run "python -m pip install -e ." in the folder of main.py.'
        )
