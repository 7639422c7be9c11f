"""A folder of Markdown files, one for each page's own text."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

from xxhash import xxh3_64_hexdigest

from clew.settings import Settings
from clew.store.database import Store
from clew.system.files import new_folder
from clew.text.pages import PageText, page_texts

MAX_NAME_BYTES = 100  # which leaves room for the folder within Windows' 260 characters


def write_markdown(store: Store, settings: Settings, folder: Path) -> int:
    """Write into a new or empty folder, and return the number of files."""
    written = 0
    with new_folder(folder) as draft:
        for page in page_texts(store, settings):
            (draft / file_name(page.stored.url)).write_bytes(_document(page).encode())
            written += 1
    return written


def file_name(url: str) -> str:
    """The URL's letters and digits, and a hash of it all. So no name leaves the folder, names a device or is taken."""
    words = re.findall(r"[^\W_]+", unquote(url.partition("://")[2]).lower())
    readable = "-".join(words).encode()[:MAX_NAME_BYTES].decode(errors="ignore").rstrip("-") or "page"
    return f"{readable}-{xxh3_64_hexdigest(url.encode())}.md"


def _document(page: PageText) -> str:
    stored = page.stored
    facts = {"url": stored.url, "title": stored.title, "language": page.language} | page.byline._asdict()
    front = "".join(f"{name}: {_quoted(value)}\n" for name, value in facts.items() if value)
    return f"---\n{front}---\n\n{page.markdown}\n"


def _quoted(value: str) -> str:
    """A JSON string is a YAML one too, once the characters that YAML forbids or reads as line ends are escaped."""
    return json.dumps(value, ensure_ascii=not value.isprintable())
