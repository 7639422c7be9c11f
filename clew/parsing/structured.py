"""What a page declares for programs: JSON-LD, microdata and Open Graph."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from turbohtml import Document
from turbohtml.extract import MicrodataItem

from clew.models import Response
from clew.parsing.page import html_of


def structured_data_of(response: Response) -> dict[str, Any]:
    tree, base = html_of(response)
    return structured_data(tree.document, base)


def structured_data(document: Document, base: str, number: Callable[[str], Any] = float) -> dict[str, Any]:
    """The formats that the page has, as `json_ld`, `microdata` and `opengraph`. Malformed data is left out.

    `number` reads JSON's decimals: `str` keeps the zero in a price of 19.90, which turbohtml's own reader drops.
    """
    found: dict[str, Any] = {"json_ld": list(json_ld(document, number))}
    with suppress(ValueError, RecursionError):
        found["opengraph"] = {f"og:{name}": value for name, value in document.opengraph(base).items()}
        found["microdata"] = [_as_json_ld(item) for item in document.microdata(base)]
    return {name: data for name, data in found.items() if data}


def json_ld(document: Document, number: Callable[[str], Any] = float) -> Iterator[Any]:
    for script in document.select('script[type="application/ld+json" i]'):
        with suppress(ValueError, RecursionError):
            data = json.loads(script.text, parse_float=number, strict=False)
            # Text that was cut in the middle of an emoji has a lone surrogate, which no file can hold.
            data = json.loads(json.dumps(data, allow_nan=False, ensure_ascii=False).encode(errors="replace"))
            yield from data if isinstance(data, list) else [data]


def things_in(data: Any) -> Iterator[dict[str, Any]]:
    """JSON-LD allows an object, a list of them, or a `@graph` of them anywhere."""
    for each in data if isinstance(data, list) else [data]:
        if isinstance(each, dict):
            graph = each.get("@graph", each)
            yield from (thing for thing in (graph if isinstance(graph, list) else [graph]) if isinstance(thing, dict))


def _as_json_ld(item: MicrodataItem) -> dict[str, Any]:
    found: dict[str, Any] = {name: value for name, value in (("@type", item.type), ("@id", item.id)) if value}
    for name, values in item.properties.items():
        plain = [value if isinstance(value, str) else _as_json_ld(value) for value in values]
        found[name] = plain[0] if len(plain) == 1 else plain
    return found
