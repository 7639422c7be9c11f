"""Signing a browser in and out of a server that has a token."""

import re
import secrets

from flask import Blueprint, redirect, request
from flask.typing import ResponseReturnValue

from clew.web import forms
from clew.web.service import service
from clew.web.templating import render

signin = Blueprint("signin", __name__)


@signin.get("/login")
def form() -> ResponseReturnValue:
    if service().admits(request):
        return redirect("/", 303)
    return render("login", next="/", problem=None)


@signin.post("/login")
def login() -> ResponseReturnValue:
    access, target = service().access, request.form.get("next", "")
    if not re.fullmatch(r"/(?![/\\])[!-~]*", target):  # never to another site
        target = "/"
    if not access.is_token(request.form.get("token", "")):
        return render("login", next=target, problem="That is not this server's token."), 403
    _end_session()
    response, cookie = redirect(target, 303), secrets.token_urlsafe()
    service().session_file(cookie).touch()
    response.set_cookie(access.cookie_name(request), cookie, httponly=True, samesite="Lax", secure=_is_secure())
    return response


@signin.post("/logout")
def logout() -> ResponseReturnValue:
    _end_session()
    response = redirect("/login?done=signed-out", 303)
    response.delete_cookie(service().access.cookie_name(request), httponly=True, samesite="Lax", secure=_is_secure())
    return response


def asking_to_sign_in() -> str:
    """The sign-in form for an unauthorised request. It returns the user to their page, with what they typed."""
    if request.method == "GET":
        target = request.full_path.removesuffix("?")
    elif request.path == "/":
        target = forms.filled_in(forms.typed(request.form))
    else:  # an action's URL: return to its job's page
        target = request.path.rpartition("/")[0] + "/"
    return render("login", next=target, problem=None)


def _end_session() -> None:
    """Invalidate the request's session on the server, so that copies of its cookie stop working too."""
    if cookie := request.cookies.get(service().access.cookie_name(request)):
        service().session_file(cookie).unlink(missing_ok=True)


def _is_secure() -> bool:
    """Whether the browser speaks HTTPS, which a proxy in front would hide."""
    return request.headers.get("Origin", "").startswith("https://")
