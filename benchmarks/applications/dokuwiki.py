"""DokuWiki: 200 articles in four namespaces, each with three old revisions."""

import gzip
import os
import shutil
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.applications.content import Writer, slug
from benchmarks.applications.processes import php_server
from benchmarks.applications.site import Application, RealPages

ARTICLES = 200
LINKS = 4  # from each article to later ones, which makes a tree
SETTINGS = """<?php
$conf['savedir'] = dirname(__DIR__);
$conf['baseurl'] = 'http://dokuwiki.example';
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
"""


def install(home: Path) -> RealPages:
    for part in ["conf", "media", "media_attic", "media_meta", "cache", "index", "locks", "tmp", "log"]:
        (home / part).mkdir()
    shutil.copy("/etc/dokuwiki/plugins.php", home / "conf")
    (home / "conf/local.php").write_text(SETTINGS)
    (home / "first.php").write_text("<?php define('DOKU_CONF', __DIR__ . '/conf/');")

    writer = Writer("dokuwiki")
    titles = [writer.title() for _ in range(ARTICLES)]
    names = [writer.choice(["", "guide:", "notes:", "notes:old:"]) + slug(title, "_") for title in titles]
    for number, (name, title) in enumerate([("start", "Welcome"), *zip(names, titles, strict=True)]):
        links = "".join(f"  * [[:{child}]]\n" for child in names[LINKS * number : LINKS * (number + 1)])
        texts = ["\n\n".join([f"====== {title} ======", *version, links]) for version in writer.revisions(4)]
        _write_article(home, name, texts, [int(date.timestamp()) for date in writer.dates(len(texts))])
    return [["", "doku.php", "doku.php?id=start"], *([f"doku.php?id={name}"] for name in names)]


def _write_article(home: Path, name: str, texts: list[str], times: list[int]) -> None:
    page, attic, meta = (home / part / name.replace(":", "/") for part in ("pages", "attic", "meta"))
    for path in (page, attic, meta):
        path.parent.mkdir(parents=True, exist_ok=True)
    with meta.with_suffix(".changes").open("w") as changes:
        for text, time in zip(texts, times, strict=True):
            attic.with_suffix(f".{time}.txt.gz").write_bytes(gzip.compress(text.encode()))
            changes.write(f"{time}\t127.0.0.1\t{'C' if time == times[0] else 'E'}\t{name}\t\tedited\t\t0\n")
    page.with_suffix(".txt").write_text(texts[-1])
    os.utime(page.with_suffix(".txt"), (times[-1], times[-1]))


def serve(home: Path, port: int) -> AbstractContextManager[None]:
    return php_server(home, port, f"-dauto_prepend_file={home}/first.php", "-t", "/usr/share/dokuwiki")


APPLICATION = Application("dokuwiki", install, serve, debian=("dokuwiki", "php-cli", "php-xml"))
