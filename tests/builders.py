"""Small archives in every format, for any test that needs pages on disk."""

import hashlib
import json
import shutil
import zipfile

from clew.archives.corpus import write_corpus
from clew.archives.warc import write_warc
from clew.models import Response

FORMATS = ("cbor", "cbor-zip", "raw", "raw-zip", "json", "json-zip", "warc", "warc-gz", "warc-folder")
FULL_FORMATS = tuple(name for name in FORMATS if name.startswith(("cbor", "warc")))
"""Those that record statuses, headers and redirects. The others hold only the bodies of 2xx responses."""

HTML = (("content-type", "text/html; charset=utf-8"),)


def build(format, folder, pages, seeds=(), scope=()):
    """Write pages (URL to HTML text or Response) under `folder`, and give the path to crawl.

    Only FULL_FORMATS keep `seeds` and `scope`. Without them, an archive starts where a course's would.
    """
    assert format in FORMATS
    responses = [
        Response(url, 200, HTML, page.encode(), len(page.encode())) if isinstance(page, str) else page
        for url, page in pages.items()
    ]
    folder.mkdir(parents=True, exist_ok=True)
    edition, _, packing = format.partition("-")
    if edition == "warc":
        return _warc(folder, packing, responses, seeds, scope)
    if edition == "cbor":
        path = folder / "spacetime_crawler_data"
        write_corpus(path, responses, seeds, scope)
    else:
        bodies = [(one.final_url or one.url, one) for one in responses if one.ok and one.body is not None]
        path = _raw(folder, bodies) if edition == "raw" else _json(folder, bodies)
    if packing:
        zipped = pack(path)
        shutil.rmtree(path)
        return zipped
    return path


def pack(folder):
    """Zip a folder as a Mac does: under a top folder, with a shadow of each file in __MACOSX."""
    path = folder.with_suffix(".zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir(folder.name)
        for file in sorted(folder.rglob("*")):
            name = file.relative_to(folder.parent)
            archive.write(file, name)
            archive.writestr(f"__MACOSX/{name.parent.as_posix()}/._{name.name}", b"\0\5\x16\7")
    return path


def _warc(folder, packing, responses, seeds, scope):
    if packing != "folder":
        path = folder / ("site.warc.gz" if packing else "site.warc")
        write_warc(path, responses, seeds, scope)
        return path
    path = folder / "warcs"
    path.mkdir()
    half = (len(responses) + 1) // 2
    write_warc(path / "0.warc.gz", responses[:half], seeds, scope)
    write_warc(path / "1.warc", responses[half:], ())
    return path


def _raw(folder, bodies):
    path = folder / "WEBPAGES_RAW"
    path.mkdir()
    bookkeeping = {}
    for number, (url, response) in enumerate(bodies):
        name = "{}/{}".format(*divmod(number, 500))
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).write_bytes(response.body)
        bookkeeping[name] = url.partition("://")[2]
    (path / "bookkeeping.json").write_text(json.dumps(bookkeeping, indent=4))
    return path


def _json(folder, bodies):
    path = folder / "DEV"
    path.mkdir()
    for url, response in bodies:
        host = path / url.split("/")[2].replace(".", "_").replace(":", "_")
        host.mkdir(exist_ok=True)
        page = {"url": url, "content": response.body.decode("utf-8", "replace"), "encoding": "utf-8"}
        (host / f"{hashlib.sha256(url.encode()).hexdigest()}.json").write_text(json.dumps(page))
    return path
