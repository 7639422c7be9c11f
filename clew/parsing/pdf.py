"""The title and text of a PDF."""

import logging
from io import BytesIO
from itertools import islice

from pypdf import PdfReader

MAX_PAGES = 500
MAX_CHARACTERS = 5_000_000
MAX_CONTENT_BYTES = 10_000_000  # of drawing instructions, once inflated. Time and memory grow with these

# pypdf logs each fault that it works around, which with no handler would reach the terminal.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def read_pdf(body: bytes) -> tuple[str, str, str | None]:
    """The title, the text, and the reason if some or all of the text is missing."""
    title, texts, problem = "", list[str](), None
    characters = content_bytes = 0
    try:
        reader = PdfReader(BytesIO(body))
        title = str(reader.metadata.title or "") if reader.metadata else ""
        for page in islice(reader.pages, MAX_PAGES):
            content = page.get_contents()
            content_bytes += 0 if content is None else len(content.get_data())
            if content_bytes > MAX_CONTENT_BYTES or characters > MAX_CHARACTERS:
                break
            texts.append(page.extract_text()[:MAX_CHARACTERS])
            characters += len(texts[-1])
        if len(texts) < len(reader.pages):
            problem = f"the PDF is too large, and only {len(texts):,} of its {len(reader.pages):,} pages were read"
    except Exception:  # on a damaged file pypdf raises errors of many kinds besides its own
        problem = "the PDF is damaged or encrypted, and " + ("only its start" if texts else "none of it") + " was read"
    return title, "\n".join(texts), problem
