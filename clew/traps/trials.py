"""Trials: fetching a URL that a rule would refuse, to see whether the rule is right.

/wiki/Node.js is named like a script, /docs/logout/ like an action, and ?sid=3f9a like a session. Such a URL is fetched
on trial. The rule's pending verdict is called the doubt. It becomes final if the answer is not a page.
"""

from clew.models import Entry, Fingerprint, Outcome, Verdict
from clew.rules import Action, Asset, CmsApi, SessionId
from clew.traps import tuning
from clew.traps.fingerprint import hashes
from clew.traps.worth import History
from clew.urls import normalise, split


def next_probe(entry: Entry, doubt: Verdict, outcome: Outcome) -> str | None:
    """To test a session ID, fetch the URL without it. If that page differs, fetch the original to find its noise."""
    clean = _clean(doubt)
    if not (clean and outcome.fingerprint):
        return None
    if clean not in outcome.answers:
        return clean
    may_be_noise = outcome.answers[clean].fingerprint and not _needs_no_session(entry, doubt, outcome)
    return entry.url if may_be_noise and entry.url not in outcome.answers else None


def passes(entry: Entry, doubt: Verdict, outcome: Outcome, history: History) -> bool:
    """Whether a URL has turned out to be a page, a redirect that may lead to one, or a dead link."""
    response, fingerprint = outcome.response, outcome.fingerprint
    if location := response.location or response.final_url:
        return _may_follow(entry, doubt, location)
    if not fingerprint:
        return response.status in (404, 410) and not doubt.instead
    if doubt.rule == SessionId.name:
        return not _needs_no_session(entry, doubt, outcome)
    if doubt.rule == Asset.name:
        is_html = bool(outcome.page and outcome.page.is_html)
        return is_html and response.media_type in ("text/html", "application/xhtml+xml", "")
    new = history.phrases.count_unseen(hashes(fingerprint.phrases))
    if fingerprint.has_password_field:  # an article may have a box to sign in beside it
        return new >= tuning.FORM_PHRASES
    return new >= tuning.FEW_PHRASES or not history.first_with_title(fingerprint)


def _needs_no_session(entry: Entry, doubt: Verdict, outcome: Outcome) -> bool:
    """Whether the URL without its session ID gives all that this page says, or starts another session."""
    if not (clean := outcome.answers.get(_clean(doubt) or "")):
        return False
    if location := clean.response.location:
        return dict(split(location).parameters).keys() == dict(split(entry.url).parameters).keys()
    steady = _content(outcome.fingerprint) & _content(outcome.answers.get(entry.url, outcome).fingerprint)
    return bool(clean.fingerprint) and steady <= _content(clean.fingerprint)


def _may_follow(entry: Entry, doubt: Verdict, location: str) -> bool:
    """Whether to follow a trial's redirect. An action's is followed only if it tidies the URL or is in mid-chain."""
    here, there = split(entry.url), split(location)
    only_tidies = here.segments[-1:] == there.segments[-1:] and here.host == there.host and not here.query
    is_on_the_way = entry.hops > 0 and doubt.rule != Asset.name
    return only_tidies or is_on_the_way or doubt.rule not in (Action.name, CmsApi.name, Asset.name)


def _clean(doubt: Verdict) -> str | None:
    return doubt.instead and normalise(doubt.instead, route=True)


def _content(fingerprint: Fingerprint | None) -> set[int]:
    return {*hashes(fingerprint.phrases + fingerprint.pictures).tolist()} if fingerprint else set()
