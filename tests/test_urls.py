import json

import pytest

from clew.urls import WEB_PREFIXES, normalise, resolve, split


@pytest.fixture(scope="module")
def cases(conformance):
    entries = json.loads((conformance / "url" / "urltestdata.json").read_text(encoding="utf-8"))
    return [entry for entry in entries if isinstance(entry, dict)]


def outcome(case):
    return resolve(case["base"], case["input"]) if case["base"] else normalise(case["input"])


def web(cases):
    return [case for case in cases if case.get("href", "").startswith(WEB_PREFIXES)]


def has_lone_surrogate(text):
    return any("\ud800" <= character <= "\udfff" for character in text)


def test_web_platform_urls_resolve_as_in_a_browser(cases):
    # A lone surrogate cannot come from decoded bytes, so it is refused where a browser would replace it.
    assert len(web(cases)) > 200
    for case in web(cases):
        expected = None if has_lone_surrogate(case["input"]) else case["href"].partition("#")[0]
        assert outcome(case) == expected, case


def test_web_platform_failures_are_no_urls(cases):
    failures = [case for case in cases if case.get("failure")]
    assert len(failures) > 200
    assert [case for case in failures if outcome(case) is not None] == []


def test_split_finds_the_parts_that_a_browser_does(cases):
    for case in web(cases):
        address = split(case["href"])
        assert (address.scheme + ":", address.host, address.port, address.path, address.query) == (
            case["protocol"],
            case["hostname"],
            case["port"],
            case["pathname"],
            case["search"][1:],
        )
        assert address.origin == case.get("origin", address.origin)


def test_normalising_keeps_path_case_trailing_slash_and_query_order():
    assert normalise("HTTP://Site.Test:80/A/../B/?z=1&a=2#top") == "http://site.test/B/?z=1&a=2"


def test_an_address_lists_its_segments_and_parameters():
    address = split("http://user:pw@[::1]:8080/a//b/?x=1&y;z=a=b")
    assert (address.host, address.port, address.target) == ("[::1]", "8080", "/a//b/?x=1&y;z=a=b")
    assert address.segments == ["a", "b"]
    assert address.parameters == [("x", "1"), ("y", ""), ("z", "a=b")]


def test_a_url_without_a_host_is_all_path():
    assert split("mailto:a@b.test?subject=x")[1:] == ("mailto", "", "", "a@b.test", "subject=x")
