"""Pages a second and peak memory against Scrapy's, on the ICS corpus as a site of 88 loopback hosts under nginx.

    python -m benchmarks.live SITE SCRAPY_BASELINE [--pages N] [--build ICS_SITE CORPUS URLS_TSV]

SITE is the folder that the script ICS_SITE makes from the corpus. With --build it is made if it is missing.
"""

import argparse
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import clew
from benchmarks.measuring import MAIN, timed

HOME = ("127.0.0.1", 8121)
START_SECONDS = 60


def _is_served() -> bool:
    with suppress(OSError), socket.create_connection(HOME, 1):
        return True
    return False


@contextmanager
def _nginx(site: Path) -> Iterator[None]:
    if _is_served():
        raise RuntimeError(f"port {HOME[1]} is in use")
    with subprocess.Popen(["nginx", "-c", site.resolve() / "nginx.conf"]) as nginx:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_served():
                if nginx.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("nginx did not start")
                time.sleep(0.1)
            yield
        finally:
            nginx.terminate()


def measure(site: Path, scrapy_baseline: Path, pages: int | None = None) -> dict[str, float]:
    """Both are timed as whole commands, so Clew's time includes its report."""
    options = ["--allow", "127.0.0.*", "--delay", "0", "--per-host", "16", "--workers", "2", "--quiet"]
    if pages:
        options += ["--max-pages", str(pages)]
    with _nginx(site), tempfile.TemporaryDirectory() as folder:
        scrapy = timed([sys.executable, scrapy_baseline.resolve(), str(pages or 0)], folder)
        command = [*MAIN, f"http://{HOME[0]}:{HOME[1]}/", *options]
        ours = timed([*command, "--state", "state", "--render", "never"], folder)
        auto = timed([*command, "--state", "auto", "--output", "auto.txt"], folder)  # Scrapy passes apps by
        auto_pages = clew.status(Path(folder, "auto")).pages
        our_pages = clew.status(Path(folder, "state")).pages
    scrapy_pages = int(re.findall(r"(\d+) pages", scrapy.stdout)[-1])
    our_rate, scrapy_rate = our_pages / ours.seconds, scrapy_pages / scrapy.seconds
    return {
        "pages": our_pages,
        "pages_a_second": our_rate,
        "cpu_seconds": ours.cpu_seconds,
        "peak_mb": ours.peak_mb,
        "auto_pages": auto_pages,
        "auto_pages_a_second": auto_pages / auto.seconds,
        "auto_cpu_seconds": auto.cpu_seconds,
        "auto_peak_mb": auto.peak_mb,
        "scrapy_pages": scrapy_pages,
        "scrapy_pages_a_second": scrapy_rate,
        "scrapy_cpu_seconds": scrapy.cpu_seconds,
        "scrapy_peak_mb": scrapy.peak_mb,
        "times_scrapy": our_rate / scrapy_rate,
        "auto_times_scrapy": auto_pages / auto.seconds / scrapy_rate,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("site", type=Path)
    parser.add_argument("scrapy_baseline", type=Path)
    parser.add_argument("--pages", type=int, help="stop each crawler here, for a short run")
    parser.add_argument("--build", nargs=3, metavar=("ICS_SITE", "CORPUS", "URLS_TSV"))
    options = parser.parse_args()
    if options.build and not (options.site / "nginx.conf").exists():
        subprocess.run([sys.executable, *options.build, options.site], check=True)
    found = measure(options.site, options.scrapy_baseline, options.pages)
    for name, prefix in (("Clew", ""), ("auto", "auto_"), ("Scrapy", "scrapy_")):
        pages, rate, cpu, peak = (found[prefix + key] for key in ("pages", "pages_a_second", "cpu_seconds", "peak_mb"))
        print(f"{name:7}{pages:7,.0f} pages, {rate:,.0f} a second, {cpu:.1f} s of CPU, {peak:.0f} MB at the peak")
    never, auto = found["times_scrapy"], found["auto_times_scrapy"]
    print(f"Clew makes {never:.2f} times as many pages a second, and {auto:.2f} on auto")


if __name__ == "__main__":
    main()
