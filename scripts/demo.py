"""Crawl the example corpus and show its report: python scripts/demo.py"""

import shutil
import subprocess
import sys

from environment import ROOT, prepare

OUTPUT = ROOT / "example-output"


def main() -> int:
    python = prepare(".venv")
    corpus, report = OUTPUT / "corpus", OUTPUT / "analytics.txt"
    shutil.rmtree(corpus, ignore_errors=True)
    status = subprocess.call([python, ROOT / "examples" / "build_corpus.py", corpus]) or subprocess.call(
        [python, ROOT / "main.py", corpus, "--restart", "--quiet"], cwd=OUTPUT
    )
    if status == 0:
        print(report.read_text("utf-8").partition("\n\nSite figures")[0])
        print(f"The whole report, with every URL, is in {report}")
        print(f'To crawl a corpus of your own: {python.relative_to(ROOT)} main.py "path/to/corpus"')
    return status


if __name__ == "__main__":
    sys.exit(main())
