"""Converting between an Order and the text of a form. A share link is the URL of the start form, filled in."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from werkzeug.datastructures import MultiDict

from clew.web.orders import CHECKS, FIELDS, Order
from clew.web.templating import address

_TYPED = tuple(name for name in FIELDS if name != "keep")
_SWITCHES = {"true": True, "false": False}


def typed(form: "MultiDict[str, str]") -> dict[str, str]:
    """The text of each field. A box that is not ticked sends nothing, so a hidden "false" comes before it."""
    return {name: (form.getlist(name) or [""])[-1] for name in _TYPED}


def values(text: Mapping[str, str]) -> dict[str, Any]:
    return {name: _SWITCHES.get(value, value) if name in CHECKS else value for name, value in text.items()}


def share_link(order: Order, guarded: bool) -> str:
    """A link to the filled-in form. Defaults are left out, except for `pages` and `check_links`.

    The default of `pages` differs between servers, and the form ticks `check_links` by default.
    """
    usual = asdict(Order("", None, render="never" if guarded else Order.render)) | {"check_links": None}
    given = {name: value for name in _TYPED if (value := getattr(order, name)) != usual[name]}
    return address("/", **{name: str(value).lower() if name in CHECKS else str(value) for name, value in given.items()})
