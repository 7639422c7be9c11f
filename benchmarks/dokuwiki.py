"""How many requests a real DokuWiki costs: 200 articles, each with three old revisions, and robots.txt ignored.

python -m benchmarks.dokuwiki      (needs Debian's dokuwiki, php-cli and php-xml)
"""

import gzip
import os
import random
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import clew
from benchmarks.measuring import MAIN

ARTICLES = 200
REVISIONS = 3
LIMIT = 3000  # pages, for a crawl that would not end by itself
PROGRAM, PLUGINS = "/usr/share/dokuwiki", "/etc/dokuwiki/plugins.php"


def measure() -> dict[str, float]:
    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        names = _write_wiki(folder)
        for traps in ("all", "rules"):
            state, log = folder / traps, folder / f"{traps}.log"
            with _serving(folder, log) as url:
                options = ["--ignore-robots", "--delay", "0", "--order", "fast", "--max-pages", str(LIMIT), "--quiet"]
                options += ["--traps", traps, "--state", str(state), "--output", f"{state}.txt"]
                subprocess.run([*MAIN, url, *options], cwd=folder, check=True)
            pages = {row["final_url"].partition("?id=")[2] for row in clew.export("pages", state)}
            figures[f"--traps {traps}: requests"] = len(re.findall(r"\]: GET ", log.read_text()))
            figures[f"--traps {traps}: articles of {ARTICLES}"] = len(pages & set(names))
            figures[f"--traps {traps}: ended by itself"] = clew.status(state).state == "finished"
    return figures


def _write_wiki(folder: Path) -> list[str]:
    chooser = random.Random(1)
    words = ["".join(chooser.choices("aeioubdgklmnprst", k=chooser.randint(3, 9))) for _ in range(3000)]
    names = [f"{chooser.choice(['', 'guide:', 'notes:', 'notes:old:'])}{words[n]}_{n}" for n in range(ARTICLES)]

    def paragraph() -> str:
        return " ".join(chooser.choices(words, k=40)).capitalize() + ".\n\n"

    for part in ["conf", "media", "media_attic", "media_meta", "cache", "index", "locks", "tmp", "log"]:
        (folder / part).mkdir()
    shutil.copy(PLUGINS, folder / "conf")
    settings = f"$conf['savedir'] = '{folder}'; $conf['updatecheck'] = 0; $conf['dnslookups'] = 0;"
    (folder / "conf" / "local.php").write_text(f"<?php {settings}")
    (folder / "first.php").write_text(f"<?php define('DOKU_CONF', '{folder}/conf/');")

    for number, name in enumerate(["start", *names]):
        links = "".join(f"  * [[:{child}]]\n" for child in names[4 * number : 4 * number + 4])
        paragraphs, changes = [paragraph() for _ in range(4)], ""
        page, attic, meta = (folder / part / name.replace(":", "/") for part in ("pages", "attic", "meta"))
        for path in (page, attic, meta):
            path.parent.mkdir(parents=True, exist_ok=True)
        for revision in range(REVISIONS + 1):
            paragraphs[revision] = paragraph()
            text = f"====== {name} ======\n\n{''.join(paragraphs)}{links}"
            stamp = 1_600_000_000 + 100_000 * revision + number
            Path(f"{attic}.{stamp}.txt.gz").write_bytes(gzip.compress(text.encode()))
            changes += f"{stamp}\t127.0.0.1\t{'E' if revision else 'C'}\t{name}\t\trewrote a paragraph\t\t0\n"
        Path(f"{page}.txt").write_text(text)
        os.utime(f"{page}.txt", (stamp, stamp))
        Path(f"{meta}.changes").write_text(changes)
    return names


@contextmanager
def _serving(folder: Path, log: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = [f"auto_prepend_file={folder}/first.php", f"session.save_path={folder}/tmp", "allow_url_fopen=0"]
    command = ["php", *(f"-d{setting}" for setting in settings), "-S", f"127.0.0.1:{port}", "-t", PROGRAM]
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as server:
        try:
            while "started" not in log.read_text() and server.poll() is None:
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


if __name__ == "__main__":
    for label, figure in measure().items():
        print(f"{label}: {figure:g}")
