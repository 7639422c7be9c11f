"""Which families a URL belongs to.

Its own family is the URLs of its very shape. Wider ones catch traps that never use one shape for long: the same
view of many pages, all the queries on one path, all the new subdomains, all that a barren page leads to.
"""

from collections.abc import Callable

from clew.model import NEXT_PAGE, NOFOLLOW, Entry, Kin, Role
from clew.scope import is_numeric
from clew.store.database import Store
from clew.store.tables import Family, Host, Marks, Table
from clew.traps import shapes
from clew.urls import Address, split

# How many barren pages a family may yield before it closes. The more a wrong verdict could lose, the more patience.
VIEW_PATIENCE = 8
TOKEN_PATIENCE = 8
QUERY_PATIENCE = 12
SUBDOMAIN_PATIENCE = 16
PATH_PATIENCE = 20
ANY_QUERY_PATIENCE = 24
LINEAGE_PATIENCE = 32
VOTES_A_PAGE = 3  # so that it takes three pages or more to condemn a view of them all

Parameters = list[tuple[str, str]]


class Kinship:
    def __init__(
        self,
        store: Store,
        marks: Marks,
        families: Table[Family],
        hosts: Table[Host],
        knows: Callable[[str], bool],
    ) -> None:
        self._store = store
        self._marks = marks
        self._families = families
        self._hosts = hosts
        self._knows = knows

    def of(self, entry: Entry, claim: bool = True) -> Kin:
        """Asking again gives the same answer. Without `claim`, asking leaves no trace."""
        address = split(entry.url)
        site = address.origin.partition("//")[2]
        parameters = address.parameters
        tokens, only_tokens, parameters = self._tokens(entry, address, site, parameters, claim)
        kin = self._by_query(entry, address, site, parameters) if parameters else self._by_path(entry, address, site)
        kin.tokens, kin.only_tokens = tokens, only_tokens

        if entry.origin is not None:
            start = self._store.one("SELECT url FROM urls WHERE id = ?", entry.origin)
            kin.wider.append((f"barren trails from {start}", LINEAGE_PATIENCE))
        if not self._hosts[entry.host].fertile and "." in entry.host and not is_numeric(entry.host):
            labels = entry.host.split(".")
            kin.wider.append((f"new hosts under {'.'.join(labels[1:][-2:])}", SUBDOMAIN_PATIENCE))
        return kin

    def _tokens(
        self, entry: Entry, address: Address, site: str, parameters: Parameters, claim: bool
    ) -> tuple[list[tuple[str, int]], bool, Parameters]:
        """The token families in which this URL is a repeat, and its parameters less those that proved to be tokens."""
        candidates = []  # a family's name, the URL without the token, and whether it looks like one
        segments = address.segments
        for at, segment in enumerate(segments):
            stem, _, token = segment.rpartition("=")
            if shapes.is_token(token):
                name = "/".join([site, *map(shapes.mask, segments[:at]), "TOKEN"])
                candidates.append((name, f"{segments[:at]} {stem} {segments[at + 1 :]} {address.query}", True))
        meaningful = []
        for at, (key, value) in enumerate(parameters):
            name = f"{site}/*?{shapes.mask(key)}=TOKEN"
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

    def _by_path(self, entry: Entry, address: Address, site: str) -> Kin:
        path, segments = address.path, address.segments
        if suffix := shapes.pagination_suffix(path):
            start = shapes.section([segment for segment in path.removesuffix(suffix).split("/") if segment])
            return Kin(Role.PAGINATION, (f"{site}{start}{shapes.mask(suffix).rstrip('/')}", PATH_PATIENCE))
        if suffix := shapes.view_suffix(path):
            stem = path.removesuffix(suffix)
            if self._knows(address.origin + stem) or self._knows(f"{address.origin}{stem}/"):
                view = "/".join(map(shapes.mask, suffix.rstrip("/").split("/")))
                name = f"{site}{shapes.section(stem.strip('/').split('/'))}{view}"
                return Kin(Role.VIEW, (name, QUERY_PATIENCE), base=stem, suspect=True)
        shape = shapes.path_shape(segments)
        role = (
            Role.SEARCH
            if shapes.is_search(path, [])
            else Role.CALENDAR
            if shapes.is_dated(path, [])
            else Role.PAGINATION
            if entry.marks & NEXT_PAGE and "N" in shape.rpartition("/")[2]
            else Role.PAGE
        )
        return Kin(role, (site + shape, PATH_PATIENCE))

    def _by_query(self, entry: Entry, address: Address, site: str, parameters: Parameters) -> Kin:
        segments = address.segments
        path = "/" + "/".join(map(shapes.mask, segments))
        query = shapes.query_shape(parameters)
        own = f"{site}{path}?{query}"
        names = {name.lower() for name, _ in parameters}
        choosing = [pair for pair in parameters if pair[0].lower() not in shapes.PAGE_NAMES]
        base = self._base(address, parameters)

        # The first few pages of each path speak for the same query on the paths beside it.
        everywhere = f"{site}{shapes.section(segments)}?{query}"
        votes = min(self._families[own].pages, VOTES_A_PAGE)
        on_many_pages = self._families[everywhere].pages > votes or path != "/" + "/".join(segments)

        if shapes.is_search(address.path, parameters):
            role = Role.SEARCH
        elif shapes.is_dated("", parameters) and not names & shapes.VIEW_NAMES:
            role = Role.CALENDAR
        elif len(choosing) < len(parameters) and len(choosing) <= 1 and not names & shapes.VIEW_NAMES:
            role = Role.PAGINATION
        elif base and (len(parameters) > 1 or on_many_pages or names & shapes.VIEW_NAMES):
            role = Role.VIEW
        else:
            role = Role.PAGINATION if entry.marks & NEXT_PAGE else Role.PAGE

        patience = {
            Role.VIEW: VIEW_PATIENCE,
            Role.CALENDAR: PATH_PATIENCE,
            Role.PAGINATION: PATH_PATIENCE,
        }.get(role, QUERY_PATIENCE)
        kin = Kin(role, (own, patience), base=base)
        if base and role is not Role.PAGINATION:
            kin.wider.append((everywhere, patience))
        if role is Role.VIEW or len(parameters) > 1:
            kin.wider.append((f"{site}{path}?…", ANY_QUERY_PATIENCE))
        # Every article links to its own history and print view, so such a link is no recommendation.
        unproven = self._families[own].fertile < 3 and (bool(base) or len(parameters) > 1 or role is Role.SEARCH)
        kin.suspect = role is Role.VIEW or (unproven and role is not Role.PAGINATION) or bool(entry.marks & NOFOLLOW)
        return kin

    def _base(self, address: Address, parameters: Parameters) -> str | None:
        """The known page that this URL is, but for one parameter or all."""
        bare = address.origin + address.path
        pairs = [f"{name}={value}" for name, value in parameters]
        shorter = (
            [f"{bare}?{'&'.join(pairs[:at] + pairs[at + 1 :])}" for at in reversed(range(len(pairs)))]
            if 1 < len(pairs) <= 8
            else []
        )
        return next((url for url in [*shorter, bare] if self._knows(url)), None)
