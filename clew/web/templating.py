"""The served pages' templates, which overlay those of the HTML report."""

from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from flask import g, request
from jinja2 import FileSystemLoader

from clew.reports import html
from clew.web.jobs import jobs
from clew.web.wording import without_commands


def address(path: str, /, **parameters: Any) -> str:
    """A path with a query, from which empty parameters are left out."""
    return f"{path}?{urlencode({name: value for name, value in parameters.items() if value})}".removesuffix("?")


def _list_address(name: str, of: str = "") -> str:
    return address("list", name=name, of=of)


_jinja = html.environment().overlay(loader=FileSystemLoader([Path(__file__).parent / "templates", html.TEMPLATES]))
_jinja.filters = _jinja.filters | {
    # These links are relative, because all of a job's views share one folder.
    "href": lambda url: address("why", url=url),
    "list_href": _list_address,
    "reworded": without_commands,
}


def render(template: str, **context: Any) -> str:
    guarded = jobs.access.guarded
    usual = {"query": request.args, "link": _this_page, "view": template, "live": None, "guarded": guarded}
    return _jinja.get_template(f"{template}.html").render(usual | context, signed_in=guarded and g.get("admitted"))


def _this_page(**changes: Any) -> str:
    """The current page's address, with other parameters."""
    return address(request.path, **request.args.to_dict() | {"done": None, "late": None} | changes)
