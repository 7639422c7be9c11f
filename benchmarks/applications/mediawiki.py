"""MediaWiki with no robots.txt: 120 articles of four revisions each, 20 talk pages and six categories."""

from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.applications.content import PEOPLE, TOPICS, Writer
from benchmarks.applications.processes import PHP, php_server, run
from benchmarks.applications.site import Application, RealPages

PROGRAM = "/usr/share/mediawiki"
ARTICLES = 120
SETTINGS = """
$wgArticlePath = '/index.php/$1';
$wgUsePathInfo = true;
$wgCacheDirectory = __DIR__ . '/cache';
$wgJobRunRate = 0;
$wgPingback = false;
$wgEnableEmail = false;
"""
# PHP's own server would answer every unknown path with the main page, where Apache gives 404.
ROUTER = """<?php
$path = explode('?', $_SERVER['REQUEST_URI'])[0];
if ($path == '/' || str_starts_with($path, '/index.php/') || is_file($_SERVER['DOCUMENT_ROOT'] . $path)) return false;
http_response_code(404);
"""


def install(home: Path) -> RealPages:
    options = ["--dbtype=sqlite", f"--dbpath={home}", f"--confpath={home}", "--server=http://mediawiki.example"]
    options += ["--scriptpath=", "--skins=Vector", "--pass=only-on-loopback"]
    run([*PHP, f"{PROGRAM}/maintenance/install.php", *options, "Handbook", "Admin"], home)
    with (home / "LocalSettings.php").open("a") as settings:
        settings.write(SETTINGS)
    (home / "router.php").write_text(ROUTER)

    writer = Writer("mediawiki")
    titles = [writer.title() for _ in range(ARTICLES)]
    pages = {f"Category:{topic.title()}": [writer.paragraph()] for topic in TOPICS}
    for number, title in enumerate(titles):
        links = [*writer.sample(titles, 2), *([writer.title()] if number % 12 == 0 else [])]  # some are unwritten
        end = f"== See also ==\n{_list(links)}\n[[Category:{writer.choice(TOPICS).title()}]]"
        pages[title] = ["\n\n".join([lead, "== Details ==", *details, end]) for lead, *details in writer.revisions(4)]
    pages |= {f"Talk:{title}": [writer.paragraph()] for title in titles[::6]}
    dump = "".join(_page(writer, title, texts) for title, texts in pages.items())

    def maintain(script: str, *arguments: str, stdin: str = "") -> None:
        command = [*PHP, f"{PROGRAM}/maintenance/{script}.php", *arguments]
        run(command, home, stdin, MW_CONFIG_FILE=f"{home}/LocalSettings.php")

    maintain("importDump", stdin=f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">{dump}</mediawiki>')
    maintain("edit", "Main Page", stdin=f"{writer.paragraph()}\n{_list(titles[::10])}")
    maintain("runJobs")
    names = [title.replace(" ", "_") for title in ["Main Page", *pages]]
    return [[f"index.php/{name}", f"index.php?title={name}"] for name in names]


def _list(titles: list[str]) -> str:
    return "".join(f"* [[{title}]]\n" for title in titles)


def _page(writer: Writer, title: str, texts: list[str]) -> str:
    revisions = (
        f"<revision><timestamp>{date:%Y-%m-%dT%H:%M:%SZ}</timestamp><comment>Edited</comment>"
        f"<contributor><username>{writer.choice(PEOPLE).title()}</username></contributor><text>{text}</text></revision>"
        for date, text in zip(writer.dates(len(texts)), texts, strict=True)
    )
    return f"<page><title>{title}</title>{''.join(revisions)}</page>"


def serve(home: Path, port: int) -> AbstractContextManager[None]:
    return php_server(home, port, "-t", PROGRAM, home / "router.php", MW_CONFIG_FILE=f"{home}/LocalSettings.php")


APPLICATION = Application("mediawiki", install, serve, debian=("mediawiki", "php-cli", "php-sqlite3", "php-intl"))
