"""Whether a downloaded page has something of its own, repeats what the crawl has, or is empty."""

from enum import Enum
from typing import NamedTuple

from clew.models import Role, Server
from clew.parsing.fingerprint import HASH
from clew.traps import shapes
from clew.traps.knowledge import LONG_PASSAGE, NEW_PHRASES, PASSAGE, TABLE, VIEW_SHARE, Knowledge, Sighting
from clew.urls import split

FEW_PICTURES = 3  # new ones. More are the thumbnails of a listing

_DISOWNED = "it is marked noindex, nofollow or not canonical"


class Worth(Enum):
    """What a page is, as evidence on its families."""

    OWN = "own"
    REPEAT = "repeat"
    EMPTY = "empty"


class Finding(NamedTuple):
    """A page's worth, and the reason in words."""

    worth: Worth
    reason: str
    disowned: bool = False  # the site itself shows that the page is not worth having
    is_revision: bool = False
    is_version: bool = False  # of a subject that has had its page
    is_thin: bool = False  # it is taken for a page of its own on little evidence


def weigh(known: Knowledge, seen: Sighting) -> Finding:
    finding = _by_role(known, seen)
    if HASH.search(seen.entry.url) and known.is_on_known_subject(seen.entry):  # a version of that subject
        return finding._replace(worth=Worth.REPEAT if finding.worth is Worth.EMPTY else finding.worth, is_version=True)
    return finding


def _by_role(known: Knowledge, seen: Sighting) -> Finding:
    kin, new = seen.kin, seen.new
    if seen.fingerprint.apology:
        return Finding(Worth.REPEAT, "it says that the page was not found")
    if seen.original and _is_view_of(seen.original, seen.entry.url) and kin.role is Role.PAGE and not kin.has_token:
        return Finding(Worth.OWN, "only a view of it had shown its text", is_thin=True)
    if (
        seen.original
        and kin.base
        and kin.role is not Role.CALENDAR
        and seen.original in (known.url_of(kin.base), known.original_of(kin.base))
    ):
        if 0 < (shown := known.new_pictures(seen)) <= FEW_PICTURES:
            return _by_figures(shown)
        return Finding(Worth.REPEAT, "it is the page that it adds a query to", disowned=True)
    if new < NEW_PHRASES and kin.role in (Role.PAGE, Role.VIEW) and known.is_selection(seen):
        is_chosen = "?" in seen.entry.url or known.is_filtered(seen, is_selection=True)
        if is_chosen and known.new_figures(seen, in_view=True) < TABLE:  # a count or a range, worked out from them
            return Finding(Worth.REPEAT, "it only selects from what other pages show")
    if kin.role is Role.NAMED_VIEW:
        return _named_view(known, seen)
    if new < PASSAGE and kin.role in (Role.PAGE, Role.VIEW) and known.retells(seen):
        figures, shown = known.new_figures(seen, in_view=True), known.new_pictures(seen)
        if 0 < shown <= FEW_PICTURES or (figures + shown and known.is_about(seen, figures + shown)):
            return _by_figures(figures + shown)
        if figures and known.has_new_heading(seen) and not HASH.search(seen.entry.url):
            return _by_figures(figures)
        return Finding(
            Worth.REPEAT,
            "it only retells, of a subject that has had its page, what other pages say",
            is_version=True,
        )
    # A number added to an article's URL that leaves its title alone may be that of a revision.
    is_edition = bool(kin.base) and seen.entry.url[-1].isdigit() and known.shares_title(seen)
    if kin.role is Role.VIEW or (is_edition and kin.role is Role.PAGE and known.changes_little(seen)):
        finding = _view(known, seen)
        is_revision = is_edition and finding.worth is Worth.REPEAT
        return finding._replace(is_revision=is_revision, is_thin=finding.is_thin or is_edition)
    if new >= NEW_PHRASES and not seen.original and (new >= PASSAGE or not known.is_disowned(seen)):
        # Under a hash, a long text with a few new words is likely to be a version of a known one.
        is_version = kin.has_token and new < min(LONG_PASSAGE, VIEW_SHARE * known.beyond_template(seen))
        if is_version and not known.has_new_heading(seen):
            return Finding(Worth.REPEAT, f"{_new_phrases(seen)}, as in another version of a known page")
        return Finding(Worth.OWN, _new_phrases(seen), is_thin=is_version)
    return _without_wording(known, seen)


def _named_view(known: Knowledge, seen: Sighting) -> Finding:
    """An old revision always has a few words of its own, so it takes much more to be a page in its own right."""
    enough = max(PASSAGE, min(LONG_PASSAGE, VIEW_SHARE * len(seen.fingerprint.phrases) / 4))
    if known.is_disowned(seen):
        return Finding(Worth.REPEAT, f"{_new_phrases(seen)}, and {_DISOWNED}", disowned=True)
    return Finding(Worth.OWN if seen.new >= enough and not seen.original else Worth.REPEAT, _new_phrases(seen))


def _view(known: Knowledge, seen: Sighting) -> Finding:
    """The URL looks like another view of a known page. So does many a record's."""
    disowned, new = known.is_disowned(seen), seen.new
    if not seen.original and new >= NEW_PHRASES:
        enough = VIEW_SHARE * known.beyond_template(seen)
        if new >= (max(enough, PASSAGE) if disowned else min(enough, LONG_PASSAGE)):
            return Finding(Worth.OWN, _new_phrases(seen))
    if disowned:
        return Finding(Worth.REPEAT, f"{_new_phrases(seen)}, and {_DISOWNED}", disowned=True)
    figures = known.new_figures(seen, in_view=True)
    if figures >= (TABLE if new >= NEW_PHRASES else 1) and known.is_about(seen, figures):
        return _by_figures(figures)
    if not known.offers_narrower(seen):  # so it is no step of a filter, and may be a variant or a photograph
        if figures and seen.kin.base and known.has_new_heading(seen) and not _is_search(seen):
            return Finding(Worth.OWN, "it has a heading and figures of its own")
        if 0 < (shown := known.new_pictures(seen)) <= FEW_PICTURES:
            return _by_figures(shown)
    if not seen.original and known.is_item(seen):
        return Finding(Worth.OWN, "it has a heading of its own among the pages of its family", is_thin=True)
    return Finding(Worth.REPEAT, "it is a duplicate" if seen.original else _new_phrases(seen))


def _without_wording(known: Knowledge, seen: Sighting) -> Finding:
    kin, is_step = seen.kin, known.is_step(seen)
    disowned = kin.role is Role.PAGE and known.is_disowned(seen)
    is_filtered = kin.role is Role.PAGE and known.is_filtered(seen)
    is_doubtful = seen.original or is_step or disowned or is_filtered or kin.base or kin.has_token
    if not is_doubtful and seen.server is not Server.INVENTS:
        return _thin(known, seen)
    figures = known.new_figures(seen, in_view=is_filtered or disowned)
    if figures > 2 * disowned and (not kin.has_token or known.is_about(seen, figures)):
        return _by_figures(figures)
    if disowned:
        return Finding(Worth.REPEAT, f"{_new_phrases(seen)}, and {_DISOWNED}", disowned=True)
    if kin.has_token and kin.role is Role.PAGE and not (known.has_new_heading(seen) and not seen.original):
        return Finding(Worth.REPEAT, "it is an earlier page again, under another token")
    if is_step:
        return Finding(Worth.EMPTY, "it has no text, figure or picture of its own")
    if seen.original:
        # Many addresses for one "withdrawn" page say nothing of the records between them.
        is_blank = seen.server is not Server.UNKNOWN and known.is_sibling(seen.original, seen.entry.url)
        return Finding(Worth.EMPTY if is_blank else Worth.REPEAT, "it is a duplicate")
    if seen.server is Server.INVENTS:
        return Finding(Worth.EMPTY, "it is like the page that the server makes up for any such address")
    if is_filtered or (kin.base and not known.is_item(seen) and known.is_within(seen, kin.base)):
        return Finding(Worth.REPEAT, "it only selects from what other pages show")
    return _thin(known, seen)


def _thin(known: Knowledge, seen: Sighting) -> Finding:
    """A page with nothing to show for or against it."""
    if seen.is_pending:
        return Finding(Worth.EMPTY, "it has no wording of its own")
    query = seen.entry.url.partition("?")[2]
    is_doubtful = query and (len(HASH.findall(query)) > 1 or known.is_on_known_subject(seen.entry))
    if is_doubtful and not known.new_figures(seen, in_view=True) and not known.new_pictures(seen):
        return Finding(Worth.EMPTY, "it has nothing new to say of the pages or versions that its URL names")
    return Finding(Worth.OWN, "no other page has just its text", is_thin=True)


def _by_figures(count: int) -> Finding:
    return Finding(Worth.OWN, f"{count:,} of its figures or pictures were new", is_thin=count < TABLE)


def _new_phrases(seen: Sighting) -> str:
    return f"{seen.new:,} of its {len(seen.fingerprint.phrases) // 4:,} phrases were new"


def _is_search(seen: Sighting) -> bool:
    address = split(seen.entry.url)
    return shapes.is_search(address.path, address.parameters)


def _is_view_of(url: str, other: str) -> bool:
    first, second = split(url), split(other)
    return first.path == second.path and len(first.parameters) > len(second.parameters)
