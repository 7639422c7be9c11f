"""The served pages' templates, which overlay those of the HTML report."""

from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from flask import request
from jinja2 import Environment, FileSystemLoader

from clew.reports import html
from clew.web.service import service
from clew.web.wording import reworded


@cache
def environment() -> Environment:
    jinja = html.environment().overlay(loader=FileSystemLoader([Path(__file__).parent / "templates", html.TEMPLATES]))
    # These links are relative, because all of a job's views share one folder.
    jinja.filters = jinja.filters | {
        "href": lambda url: "why?" + urlencode({"url": url}),
        "list_href": _list_href,
        "reworded": reworded,
    }
    return jinja


def render(template: str, **context: Any) -> str:
    def link(**changes: Any) -> str:
        """This page, with other parameters."""
        parameters = request.args.to_dict() | {"done": None, "late": None} | changes
        return f"{request.path}?{urlencode({name: value for name, value in parameters.items() if value})}"

    access = service().access
    usual = {"query": request.args, "link": link, "view": template, "live": None, "guarded": access.guarded}
    page = environment().get_template(f"{template}.html")
    return page.render(usual | {"signed_in": access.guarded and service().admits(request)} | context)


def _list_href(name: str, of: str = "") -> str:
    return "list?" + urlencode({"name": name} | ({"of": of} if of else {}))
