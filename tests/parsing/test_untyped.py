import pytest

from clew.models import Response
from clew.parsing import parse


@pytest.mark.parametrize("opening", ["<hmtl><body>", "<HR><PRE>", '<!DOCTYPE doctype PUBLIC "x"><html>'])
def test_a_body_with_no_type_is_html_though_its_first_tag_is_odd(opening):
    page = parse(Response("http://example.test/", 200, body=f'{opening}<a href="/a">on</a>'.encode()))
    assert [url for url, _, _ in page.links] == ["http://example.test/a"]


def test_text_with_no_type_that_only_mentions_a_tag_is_not_html():
    assert not parse(Response("http://example.test/", 200, body=b"Open a paragraph with <p> and go on.")).is_html
