"""Admitting requests, and signing a browser in and out of a server that has a token."""

import re
import secrets
from pathlib import Path

from flask import Blueprint, g, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Unauthorized

from clew.web import orders
from clew.web.jobs import SERVER, jobs
from clew.web.views import address, render

_OPEN_TO_ALL = ("static", "views.report_style", "signin.form", "signin.login", "signin.logout")

signin = Blueprint("signin", __name__)


@signin.before_app_request
def admit() -> None:
    jobs.access.refuse_other_sites(request)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    has_token = scheme.lower() == "bearer" and jobs.access.is_token(token)
    g.admitted = not jobs.access.guarded or has_token or _session_file().exists()
    if not g.admitted and request.endpoint not in _OPEN_TO_ALL:
        raise Unauthorized("Send the access token, in the header Authorization: Bearer TOKEN.")


@signin.get("/login")
def form() -> ResponseReturnValue:
    return redirect("/", 303) if g.admitted else render("login", next="/", problem=None)


@signin.post("/login")
def login() -> ResponseReturnValue:
    target = request.form.get("next", "")
    if not re.fullmatch(r"/(?![/\\])[!-~]*", target):  # never to another site
        target = "/"
    if not jobs.access.is_token(request.form.get("token", "")):
        return render("login", next=target, problem="That is not this server's token."), 403
    _session_file().unlink(missing_ok=True)
    response, cookie = redirect(target, 303), secrets.token_urlsafe()
    _session_file(cookie).touch()
    response.set_cookie(_cookie_name(), cookie, httponly=True, samesite="Lax", secure=_is_secure())
    return response


@signin.post("/logout")
def logout() -> ResponseReturnValue:
    _session_file().unlink(missing_ok=True)  # so that copies of the cookie stop working too
    response = redirect("/login?done=signed-out", 303)
    response.delete_cookie(_cookie_name(), httponly=True, samesite="Lax", secure=_is_secure())
    return response


def asking_to_sign_in() -> str:
    """The sign-in form for an unauthorised request. It returns the user to their page, with what they typed."""
    if request.method == "GET":
        target = request.full_path.removesuffix("?")
    elif request.path == "/":
        target = address("/", **orders.typed(request.form))
    else:  # an action's URL: return to its job's page
        target = request.path.rpartition("/")[0] + "/"
    return render("login", next=target, problem=None)


def _session_file(cookie: str | None = None) -> Path:
    """A browser is signed in for as long as this empty file exists. `cookie` defaults to the request's."""
    return jobs.root / SERVER / f"session-{jobs.access.digest(cookie or request.cookies.get(_cookie_name(), ''))}"


def _cookie_name() -> str:
    """A browser sends a host's cookies to all its ports, so each server there needs a name of its own."""
    return f"clew_access_{jobs.access.digest(f'name {request.host}')[:8]}"


def _is_secure() -> bool:
    """Whether the browser speaks HTTPS, which a proxy in front would hide."""
    return request.headers.get("Origin", "").startswith("https://")
