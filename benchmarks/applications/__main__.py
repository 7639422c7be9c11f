"""Crawl real applications with a checkout of Clew, and print the requests made and the real pages lost."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.applications import APPLICATIONS
from benchmarks.applications.processes import ApplicationError, run
from benchmarks.applications.proxy import proxy
from benchmarks.applications.site import Site


def crawl(site: Site, checkout: Path, options: list[str]) -> tuple[int, list[str], str]:
    """The requests made, the real pages lost, and the crawl's final state."""
    with tempfile.TemporaryDirectory() as folder, proxy(site) as served:

        def clew(*arguments: str) -> str:
            variables = {"PYTHONPATH": str(checkout), "http_proxy": served.url, "https_proxy": served.url}
            return run([sys.executable, "-m", "clew", *arguments], Path(folder), **variables, no_proxy="")

        clew("crawl", site.seed, "--delay", "0", "--render", "never", "--quiet", *options)
        pages = [json.loads(line) for line in clew("export", "pages", "--format", "jsonl").splitlines()]
        state = clew("status").partition(":")[0].lower()
    got = {page["final_url"] for page in pages}
    return served.requests.total(), [name for name, urls in site.real_pages.items() if not urls & got], state


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.applications", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the applications and their cached answers are kept")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(APPLICATIONS)} (default: all)")
    parser.add_argument("--checkout", type=Path, default=Path(__file__).parents[2], help="default: this one")
    parser.add_argument("--ignore-robots", action="store_true")
    parser.add_argument("--max-pages", type=int, default=20_000, help="default: %(default)s")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.names if name not in APPLICATIONS]:
        parser.error(f"there is no application {unknown[0]}: choose from {', '.join(APPLICATIONS)}")
    if not (arguments.checkout / "clew").is_dir():
        parser.error(f"{arguments.checkout} is not a checkout of Clew")

    # --max-pages alone would change the default order.
    options = ["--max-pages", str(arguments.max_pages), "--order", "fast"]
    options += ["--ignore-robots"] if arguments.ignore_robots else []
    for name in arguments.names or APPLICATIONS:
        with APPLICATIONS[name].open(arguments.folder) as site:
            requests, lost, state = crawl(site, arguments.checkout.resolve(), options)
        print(f"{name}: {requests} requests, {len(lost)} of {len(site.real_pages)} real pages lost, {state}")
        for url in lost[:5]:
            print(f"  lost {url}")
        sys.stdout.flush()


if __name__ == "__main__":
    try:
        main()
    except ApplicationError as error:
        sys.exit(str(error))
