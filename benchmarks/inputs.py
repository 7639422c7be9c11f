"""What the inputs of exports, checks and course commands cost: at a usual size, at ten times that, and far beyond.

    python -m benchmarks.inputs [INPUT...]

Times are processor seconds of one run. Each process has the caps of `benchmarks.limits`, so this too needs Linux.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.limits import CAPPED, HOME, HTML, prose, serving
from benchmarks.measuring import MAIN
from clew.archives.record import course_key, encode, file_name
from clew.models import Response


class Job(NamedTuple):
    """Files whose names start with "/" are served at ORIGIN, and the others are written."""

    files: Mapping[str, bytes]
    commands: Sequence[Sequence[str]]
    says: str  # what the last command must print
    measured: int = -1  # which of the commands


CRAWL = ("crawl", "ORIGIN", "--quiet", "--delay=0", "--workers=1", "--render=never", "--traps=off")
PAGE = b"<h1>Herons</h1><p>The heron is a bird that waits in the shallows for the fish to come to it.</p>"


def exported(body: bytes, says: str, *arguments: str) -> Job:
    return Job({"/big": PAGE + body}, [CRAWL, ("export", *arguments)], says)


def checked(files: Mapping[str, bytes], *arguments: str) -> Job:
    front = b'<a href="/missing">a</a><img src="/a.svg">'
    site = {"site/index.html": front, "site/a.svg": b"<svg></svg>"}
    return Job(site | dict(files), [("check", "site", *arguments)], "/missing")


def list_items(count: int, *arguments: str) -> Job:
    items = b"".join(b"<li><b>Bird %d</b> <i>%d g</i>" % (at, at) for at in range(count))
    return exported(b"<ul>%b</ul>" % items, f"Bird {count - 1}", "records", *arguments)


def labelled_fields(count: int) -> Job:
    pages = {
        path: PAGE + b"<dl>" + b"".join(b"<dt>Field %d<dd>%b %d" % (at, path.encode(), at) for at in range(count))
        for path in ("/big", "/last")
    }
    return Job(pages, [CRAWL, ("export", "records")], '"field_1"')


def json_ld(count: int) -> Job:
    authors = b",".join(b'{"name": "Writer %d"}' % at for at in range(count))
    return exported(b'<script type="application/ld+json">{"author": [%b]}</script>' % authors, "Writer 1", "documents")


def formulas(count: int) -> Job:
    body = b"".join(b"<p>It is <math><msup><mi>x</mi><mn>%d</mn></msup></math> here." % at for at in range(count))
    return exported(body, "$", "documents")


def selectors(count: int) -> Job:
    selector = ",".join(f".c{at}" for at in range(count))
    return exported(prose(20_000), "shallows", "documents", f"--content=p,{selector}", f"--exclude={selector}")


def menu(count: int) -> Job:
    options = b"".join(b'<option value="/%d.zip">a' % at for at in range(count))
    return Job({"/big": b"<select>%b</select>" % options}, [CRAWL, ("why", "ORIGIN/1.zip")], "/big", measured=0)


def echoed_secret(count: int) -> Job:
    body = PAGE + b"<p>The key is s3cr3t-t0ken. " * count
    return Job(
        {"/big": body}, [(*CRAWL, "--header=X-Key: s3cr3t-t0ken"), ("export", "documents")], "is redacted", measured=0
    )


def fetched_url(length: int) -> Job:
    return Job({}, [CRAWL, (*CRAWL, f"--fetch=ORIGIN/{'a' * length}"), ("export", "pages")], "/last", measured=1)


def redirect_rules(count: int) -> Job:
    return checked({"site/_redirects": b"".join(b"/old/%d/* /new/:splat\n" % at for at in range(count))})


def svg_links(count: int) -> Job:
    return checked({"site/a.svg": b"<svg>%b</svg>" % b"".join(b'<a href="/#%d"/>' % at for at in range(count))})


def check_settings(size: int) -> Job:
    job = checked({"a.toml": b"ignore = [%b]" % (b'"*/private/page/*",\n' * (size // 20))}, "--config=a.toml")
    return job._replace(says="larger than 64 MB") if size > 64_000_000 else job


def reviewed_log(count: int) -> Job:
    line = b"Fetching URL http://www.ics.uci.edu/days?day=%d ... Fetched: %d, Queue size: 2\n"
    lines = (line % (at, at + 1) for at in range(count))
    return Job({"a.log": b"".join(lines)}, [("course", "review", "a.log")], f"{count:,}")


def rubric(size: int) -> Job:
    rules = b'repeats = { points = 5, full = "1%", zero = "10%" }\n' + b"# comment\n" * (size // 10)
    record = encode(Response(HOME, 200, (HTML,), PAGE))
    files = {"a.toml": rules, "a.log": HOME.encode(), f"corpus/{file_name(course_key(HOME))}": record}
    says = "larger than 64 MB" if size > 64_000_000 else "a.log"
    return Job(files, [("course", "grade", "corpus", "a.log", "--rubric=a.toml")], says)


# What makes the job, a usual size, and a size past the limit. Where there is none, that is far above the usual.
INPUTS: dict[str, tuple[Callable[[int], Job], int, int]] = {
    "list items": (list_items, 100, 100_000),
    "--rows": (lambda count: list_items(count, "--rows=li", "--field=name=b", "--field=own=::text"), 100, 100_000),
    "labelled fields": (labelled_fields, 20, 20_000),
    "JSON-LD": (json_ld, 100, 100_000),
    "formulas": (formulas, 50, 50_000),
    "selectors": (selectors, 10, 10_000),
    "menu choices": (menu, 100, 100_000),
    "echoed secret": (echoed_secret, 100, 100_000),
    "--fetch": (fetched_url, 80, 80_000),
    "_redirects": (redirect_rules, 100, 100_000),
    "SVG links": (svg_links, 100, 100_000),
    "check --config": (check_settings, 1_000, 65_000_000),
    "reviewed log": (reviewed_log, 10_000, 500_000),
    "rubric": (rubric, 500, 65_000_000),
}


def run_job(job: Job) -> float:
    """The measured command's processor seconds."""
    costs = []
    with tempfile.TemporaryDirectory() as folder, serving(job.files) as origin:
        for name in (name for name in job.files if not name.startswith("/")):
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(job.files[name])
        for arguments in job.commands:
            command = [sys.executable, "-c", CAPPED, *MAIN, *(each.replace("ORIGIN", origin) for each in arguments)]
            with open(output := Path(folder, "output"), "wb") as file:
                process = subprocess.Popen(command, cwd=folder, stdout=file, stderr=file)
                _, status, usage = os.wait4(process.pid, 0)
            costs.append(usage.ru_utime + usage.ru_stime)
            said = output.read_text("utf-8")
            assert os.WIFEXITED(status) and "Traceback" not in said, f"it was stopped by a cap: {said[-2000:]}"
        assert job.says in said, f"{job.says!r} is not in {said[:2000]}"
    return costs[job.measured]


def measure(*names: str) -> dict[str, float]:
    figures = {}
    for name in names or INPUTS:
        make_job, usual, past = INPUTS[name]
        for label, size in {"usual": usual, "ten times": 10 * usual, "past it": past}.items():
            figures[f"{name}: seconds, {label}"] = run_job(make_job(size))
    return figures


if __name__ == "__main__":
    if not INPUTS.keys() >= set(sys.argv[1:]):
        sys.exit(f"The inputs are: {', '.join(INPUTS)}")
    for name in sys.argv[1:] or INPUTS:
        for label, figure in measure(name).items():
            print(f"{label}: {figure:.1f}", flush=True)
