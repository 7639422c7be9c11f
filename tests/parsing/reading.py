from clew.models import Response
from clew.parsing import parse
from clew.parsing.words import words_of

URL = "http://site.test/dir/page?x=1"


def response(body, content_type="text/html", *, url=URL, headers=(), **fields):
    if content_type:
        headers = (("content-type", content_type), *headers)
    body = body.encode() if isinstance(body, str) else body
    return Response(url, 200, tuple(headers), body, **fields)


def read(*args, routes=False, menus=False, **fields):
    return parse(response(*args, **fields), routes=routes, menus=menus)


def urls(body, *args, **kwargs):
    return [url for url, _, _ in read(body, *args, **kwargs).links]


def words(body, *args, **kwargs):
    return words_of(read(body, *args, **kwargs).text).decode().split()
