"""Recognising sign-in and sign-out links."""

import re
from urllib.parse import unquote

from clew.urls import Address

_OUT = (
    r"(?:log|sign)[ _-]?(?:me[ _-]?)?(?:out|off)|(?:end|kill|close|destroy)[ _-]?session"
    r"|sessions?[/_-](?:end|destroy|delete)|abmeld(?:en|ung)|ausloggen|uitloggen|afmelden|logga[ _-]?ut|wyloguj"
    r"|(?:se[ _-])?d[ée]connect(?:er|ion)|d[ée]connexion|cerrar[ _-]?sesi[oó]n|disconnetti"
)
_OUT_IN_URL = re.compile(
    rf"(?:{_OUT})(?![a-z])|[/=](?:exit|quit|disconnect|salir|sair|esci)(?:\.\w+|/)?(?:[?&]|$)", re.I
)
SIGN_OUT_LABEL = re.compile(
    rf"\W*(?:{_OUT}|salir|sair|esci|выйти|выход|ログアウト|退出(?:登录)?|登出|注销|로그아웃)(?:\W*| ?[(\[].*)", re.I
)
_IN = re.compile(r"(?:log|sign)[_-]?(?:in|on)", re.I)


def signs_out(address: Address) -> bool:
    """Whether a URL may sign the user out. Errs toward yes, because one such request ends a crawl's session."""
    return bool(_OUT_IN_URL.search(unquote(address.target)))


def signs_in(address: Address) -> bool:
    return bool(_IN.search(address.target))
