"""Which families a URL belongs to.

Its own family is the URLs of its very shape. Wider ones catch traps that never use one shape for long: the same
view of many pages, all the queries on one path, all the new subdomains, all that a barren page leads to.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial

from clew.model import NEXT_PAGE, NOFOLLOW, Entry, Kin, Outcome, Outline, Role
from clew.scope import is_numeric
from clew.store.database import Store
from clew.store.tables import Family, Host, Marks, Table
from clew.traps import shapes
from clew.traps.outline import PATH_PATIENCE, outline, site_of, token_family
from clew.urls import Address, split

# How many barren pages a family may yield before it closes. The more a wrong verdict could lose, the more patience.
VIEW_PATIENCE = 8
TOKEN_PATIENCE = 8
QUERY_PATIENCE = 12
SUBDOMAIN_PATIENCE = 16
ANY_QUERY_PATIENCE = 24
LINEAGE_PATIENCE = 32
VOTES_A_PAGE = 7  # barren ones, so that it takes two pages or more to condemn a view of them all
TOKEN_TWINS = 3  # that differ in one segment, and so show it to be a token
UNPROVEN = 3  # a doubtful family with fewer fertile pages may refuse even a URL that is vouched for
ARTICLE_PHRASES = 50  # a page that added this much is an article, and a query on it is a view of it
_PATIENCE = {Role.VIEW: VIEW_PATIENCE, Role.CALENDAR: PATH_PATIENCE, Role.PAGINATION: PATH_PATIENCE}

Parameters = list[tuple[str, str]]


class Kinship:
    def __init__(
        self,
        store: Store,
        marks: Marks,
        families: Table[Family],
        hosts: Table[Host],
        find: Callable[[str], int | None],
    ) -> None:
        self._store = store
        self._marks = marks
        self._families = families
        self._hosts = hosts
        self._find = find
        self._url_of = lru_cache(1024)(partial(store.row, "SELECT url FROM urls WHERE id = ?"))
        self._foreseen: dict[str, Outline] = {}

    def foresee(self, outcomes: Iterable[Outcome]) -> None:
        self._foreseen = {outcome.response.url: outcome.outline for outcome in outcomes if outcome.outline}

    def of(self, entry: Entry, claim: bool = True) -> Kin:
        """Asking again gives the same answer. Without `claim`, asking leaves no trace."""
        address, next_page = split(entry.url), bool(entry.marks & NEXT_PAGE)
        look = self._foreseen.pop(entry.url, None)  # it serves once, as its Kin is filled in
        if look is None or next_page:
            look = outline(address, next_page)
        tokens, only_tokens, parameters = self._tokens(entry, address, look, claim)
        kin = self._by_query(entry, address, parameters) if parameters else self._by_path(address, look)
        kin.tokens, kin.only_tokens = tokens, only_tokens

        if entry.origin is not None:
            (start,) = self._url_of(entry.origin)
            # One section has an account of its own, or articles behind a bare index would keep its trap open.
            section = f" into {shapes.section(address.segments)}"
            kin.wider += [(f"barren trails from {start}{part}", LINEAGE_PATIENCE) for part in (section, "")]
        if not self._hosts[entry.host].fertile and "." in entry.host and not is_numeric(entry.host):
            labels = entry.host.split(".")
            kin.wider.append((f"new hosts under {'.'.join(labels[1:][-2:])}", SUBDOMAIN_PATIENCE))
        return kin

    def note_twin(self, url: str, original: str) -> None:
        """Twins that differ in one segment, which is a new one each time, show a token that looks like a word."""
        address, theirs = split(url), split(original).segments
        segments = address.segments
        places = [at for at, pair in enumerate(zip(segments, theirs, strict=False)) if pair[0] != pair[1]]
        if len(segments) == len(theirs) and len(places) == 1 and shapes.is_unbroken(segments[places[0]]):
            name = token_family(site_of(address), segments, places[0])
            if self._marks.get(mark := f"{name} was {segments[places[0]]}") is None:
                self._marks.put(mark, 1)
                self._families.edit(f"twins under {name}").pages += 1

    def _tokens(
        self, entry: Entry, address: Address, look: Outline, claim: bool
    ) -> tuple[list[tuple[str, int]], bool, Parameters]:
        """The token families in which this URL is a repeat, and its parameters less those that proved to be tokens."""
        parameters = address.parameters
        candidates = []  # a family's name, the URL without the token, and whether it looks like one
        for at, name, looks_it in look.tokens:
            if looks_it or self._families[f"twins under {name}"].pages >= TOKEN_TWINS:
                segments = address.segments
                stem = segments[at].rpartition("=")[0]
                candidates.append((name, f"{segments[:at]} {stem} {segments[at + 1 :]} {address.query}", True))
        meaningful = []
        for at, (key, value) in enumerate(parameters):
            name = f"{site_of(address)}/*?{shapes.mask(key)}=ANY"
            looks_it = shapes.is_token(value)
            if looks_it or shapes.may_be_token(key, value):
                candidates.append((name, f"{address.path} {parameters[:at]} {parameters[at + 1 :]}", looks_it))
                family = self._families[name]
                if family.barren >= 3 and not family.fertile and key.lower() not in shapes.VIEW_NAMES:
                    continue
            meaningful.append((key, value))

        tokens, only_tokens = [], False
        for name, rest, looks_it in candidates:
            mark = f"{name} {rest}"
            first = self._marks.claim(mark, entry.id) if claim else self._marks.get(mark)
            if first not in (entry.id, None):
                tokens.append((name, TOKEN_PATIENCE))
                only_tokens |= looks_it or len(meaningful) < len(parameters)
        return tokens, only_tokens, meaningful

    def _by_path(self, address: Address, look: Outline) -> Kin:
        kin = look.by_path
        if look.view:
            stem = address.path.removesuffix(look.view)
            if self._find(address.origin + stem) or self._find(f"{address.origin}{stem}/"):
                verb, *which = look.view.strip("/").split("/")
                view = f"/{verb}" + "/*" * len(which)
                name = f"{site_of(address)}{shapes.section(stem.strip('/').split('/'))}{view}"
                return Kin(Role.VIEW, (name, VIEW_PATIENCE), base=stem, suspect=True)
        # A month links to all its days, whatever they hold.
        kin.suspect = kin.role is Role.CALENDAR and self._families[kin.own[0]].fertile < UNPROVEN
        return kin

    def _by_query(self, entry: Entry, address: Address, parameters: Parameters) -> Kin:
        site, segments = site_of(address), shapes.script(address.segments)
        path = "/" + "/".join(map(shapes.mask, segments))
        query = shapes.query_shape(parameters)
        own, everywhere = f"{site}{path}?{query}", f"{site}{shapes.section(segments)}?{query}"
        base, added, base_phrases = self._base(address, parameters)
        choosing = sum(name.lower() not in shapes.PAGE_NAMES or not value.isdigit() for name, value in parameters)
        names_a_page = any(shapes.is_identifier(name) for name, _ in added)

        if shapes.is_search(address.path, parameters):
            role = Role.SEARCH
        elif choosing <= 1 and choosing < len(parameters) and not shapes.asks_for_view(parameters):
            role = Role.PAGINATION
        elif shapes.asks_for_view(parameters):
            role = Role.VIEW
        elif shapes.is_dated("", parameters):
            role = Role.CALENDAR
        elif (
            base
            and not names_a_page
            and (
                len(parameters) > 1
                or base_phrases >= ARTICLE_PHRASES
                or self._families[everywhere].pages > self._families[own].pages  # other paths have it
            )
        ):
            role = Role.VIEW
        else:
            role = Role.PAGINATION if entry.marks & NEXT_PAGE else Role.PAGE

        patience = _PATIENCE.get(role, QUERY_PATIENCE)
        kin = Kin(role, (own, patience), base=base)
        if base and not names_a_page and role is not Role.PAGINATION:
            kin.across = everywhere, patience
        if role is Role.VIEW or len(parameters) > 1:
            kin.wider.append((f"{site}{path}?…", ANY_QUERY_PATIENCE))
        if role is Role.VIEW:
            kin.peers = f"{site}{path}?…"
        # Every article links to its own history and print view, so such a link is no recommendation.
        doubtful = role is Role.SEARCH or len(parameters) > 1 or (base and not names_a_page)
        unproven = role is not Role.PAGINATION and self._families[own].fertile < UNPROVEN
        kin.suspect = role is Role.VIEW or bool((doubtful or entry.marks & NOFOLLOW) and unproven)
        return kin

    def _base(self, address: Address, parameters: Parameters) -> tuple[str | None, Parameters, int]:
        """The known page that this URL is but for one parameter or all, those parameters, and its new phrases."""
        bare = address.origin + address.path
        pairs = [f"{name}={value}" for name, value in parameters]
        shorter = [
            (f"{bare}?{'&'.join(pairs[:at] + pairs[at + 1 :])}", [parameters[at]])
            for at in reversed(range(len(pairs) if 1 < len(pairs) <= 8 else 0))
        ]
        for url, added in [*shorter, (bare, parameters)]:
            if id := self._find(url):
                page = self._store.row("SELECT new_phrases FROM pages WHERE id = ?", id)
                return url, added, page[0] if page else 0
        return None, parameters, 0
