import pytest

from clew import UsageError
from clew.scope import Patterns, scope_of
from clew.urls import normalise, split


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("*.uci.edu", "uci.edu a.b.uci.edu:8080/x uci.edu.", "notuci.edu uci.edu.example"),
        (".uci.edu", "uci.edu a.uci.edu", "notuci.edu"),
        ("UCI.edu", "uci.edu/x", "www.uci.edu"),
        ("'*.uci.edu'", "a.uci.edu", "example.com"),
        ("127.0.0.*", "127.0.0.9:81", "127.0.1.1"),
        ("example.com:8000", "example.com:8000", "example.com example.com:800"),
        ("example.com:80", "example.com", "example.com:81"),
        ("[::1]:81", "[::1]:81", "[::1]"),
        ("https://example.com/docs/", "example.com/docs example.com/docs/a", "example.com/docs2 example.com/Docs/"),
        ("/private", "a.example/private/x", "a.example/x/private"),
        ("/*.php?do=", "a.example/x/y.php?do=1", "a.example/y.phpXdo=1"),
        ("*.pdf", "a.example/x/y.pdf a.example/Y.PDF?page=2", "a.example/pdf a.example/y.pdf/z a.example/?y.pdf"),
        ("'*.PDF*'", "a.example/y.pdf", "a.example/y.html"),
        ("*.tar.gz", "a.example/y.tar.gz", "a.example/y.gz"),
        ("*.zip", "a.example/y.zip a.zip/y", "a.example/zip"),
        ("*.au", "a.com.au", "a.example/whois/a.com.au"),
        ("*.edu", "uci.edu", "a.example/whois/uci.edu"),
        ("*print=*", "a.example/x?a=1&print=1", "a.example/print"),
        ("bücher.example/é a", "xn--bcher-kva.example/%C3%A9%20a", "bucher.example/%C3%A9%20a"),
    ],
)
def test_a_pattern_matches_what_it_says(pattern, inside, outside):
    urls = [*inside.split(), *outside.split()]
    assert [url for url in urls if Patterns([pattern]).match(split(normalise(f"http://{url}")))] == inside.split()


@pytest.mark.parametrize("pattern", ["", "a.example,b.example", "a.example b.example", r"^https?://.*\.edu$", "a:b"])
def test_what_is_no_pattern_is_refused_with_an_example(pattern):
    with pytest.raises(UsageError, match="is not a pattern: write one host"):
        Patterns([pattern])


@pytest.mark.parametrize(
    ("seed", "same_host", "scope"),
    [
        ("http://www.ics.uci.edu/a", False, "*.ics.uci.edu"),
        ("http://www.ics.uci.edu/a", True, "www.ics.uci.edu"),
        ("http://www.example/", False, "*.www.example"),
        ("http://127.0.0.1:8000/", False, "127.0.0.1:8000"),
    ],
)
def test_a_seed_puts_its_host_and_subdomains_in_scope(seed, same_host, scope):
    assert scope_of(seed, same_host) == scope
