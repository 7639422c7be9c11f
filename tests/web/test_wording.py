import pytest

from clew.browser.notes import unrendered_notice
from clew.web.wording import without_commands


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ('To fetch it anyway, run again with --keep "a.example/?x".', ""),
        ("Run it again, without --restart, to go on.", ""),
        ("Its turn has not come; run again to go on.", "Its turn has not come."),
        (
            "It is past the limit of --max-pages 20 and --max-depth 1; raise that and run again.",
            "It is past the limit of 20 pages and depth 1.",
        ),
        (
            'If a link to it is found, it may be skipped, unless you add --keep "a.example/x".',
            "If a link to it is found, it may be skipped.",
        ),
        (
            "The rule deny refused it: it matches --deny.",
            "The rule deny refused it: it matches a pattern to leave out.",
        ),
        ("Not checked, as --deny forbids it. Narrow that pattern.", "Not checked, as a pattern leaves it out."),
        ("It is a seed.", "The crawl started from it."),
        ("a.example is down: run the same command later, or add --deny HOST.", "a.example is down."),
        (
            "For http://xn--a.example/b--c, TLS failed (cut short): if you trust it, give that with --ca-bundle.",
            "For http://xn--a.example/b--c, TLS failed (cut short).",
        ),
        (
            unrendered_notice(["a.example"]),
            "Pages on a.example look like JavaScript apps, and were read without a browser.",
        ),
        ("it answered 404: check the URL, or try again later.", "it answered 404: check the URL, or try again later."),
        ("Not checked, as it is a corpus. Use clew check on the live site.", "Not checked, as it is a corpus."),
    ],
)
def test_a_message_keeps_its_facts_and_loses_its_flags(message, shown):
    assert without_commands(message) == shown
