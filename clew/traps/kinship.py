"""Which families a URL belongs to, and what it seems to be, given the URLs that the crawl already knows."""

from collections.abc import Callable

from clew.models import NEXT_PAGE, Entry, Kin, Role
from clew.parsing.fingerprint import HASH
from clew.store.tables import Family, Host, Marks, Table
from clew.traps import families, shapes
from clew.traps.families import Parameters
from clew.urls import Address, split

TOKEN_PROOF = 3  # duplicates that differ in one part of their URLs, and so show it to be a token


class Kinship:
    """Sorts URLs into families. `find` gives the id of a URL that some page has linked to."""

    def __init__(
        self, marks: Marks, table: Table[Family], hosts: Table[Host], find: Callable[[str], int | None]
    ) -> None:
        self._marks = marks
        self._families = table
        self._hosts = hosts
        self._find = find

    def of(self, entry: Entry, claim: bool = True) -> Kin:
        """Asking again gives the same answer. Without `claim`, asking leaves no trace."""
        address, next_page = split(entry.url), bool(entry.marks & NEXT_PAGE)
        tokens, has_token, parameters = self._tokens(entry, address, claim)
        kin = (
            self._by_query(address, parameters, next_page, not entry.trail)
            if parameters
            else self._by_path(address, next_page)
        )
        kin.tokens, kin.has_token = tokens, has_token
        if not self._hosts[entry.host].fertile:
            kin.domain = families.by_domain(entry.host)
        return kin

    def note_duplicate(self, url: str, original: str) -> None:
        """Duplicates that differ in one segment, which is a new one each time, show a token that looks like a word."""
        address, theirs = split(url), split(original).segments
        segments = address.segments
        places = [at for at, pair in enumerate(zip(segments, theirs, strict=False)) if pair[0] != pair[1]]
        if len(segments) == len(theirs) and len(places) == 1 and shapes.is_unbroken(segments[places[0]]):
            name = families.by_segment(address, places[0])
            if self._marks.get(mark := f"{name} was {segments[places[0]]}") is None:
                self._marks.put(mark, 1)
                self._families.edit(name).token_values += 1

    def _tokens(self, entry: Entry, address: Address, claim: bool) -> tuple[list[str], bool, Parameters]:
        """The token families in which a URL is a repeat, whether one surely is, and its parameters but for tokens."""
        segments, parameters = address.segments, address.parameters
        candidates = []  # a family's name, the URL without the token, and whether it surely is one
        for at, segment in enumerate(segments):
            stem, _, token = segment.rpartition("=")
            looks_it = shapes.is_token(token)
            if looks_it or (at + 1 < len(segments) and shapes.is_unbroken(token)):
                name = families.by_segment(address, at)
                if looks_it or self._families[name].token_values >= TOKEN_PROOF:
                    candidates.append((name, f"{segments[:at]} {stem} {segments[at + 1 :]} {address.query}", True))
        meaningful = []
        for at, (key, value) in enumerate(parameters):
            looks_it, proven = shapes.is_token(value), False
            if looks_it or shapes.may_be_token(key, value):
                family = self._families[families.by_parameter(address, key)]
                proven = family.repeats >= TOKEN_PROOF and not family.own and key.lower() not in shapes.VIEW_NAMES
                rest = f"{address.path} {parameters[:at]} {parameters[at + 1 :]}"
                candidates.append((family.name, rest, looks_it or proven))
            if not proven:
                meaningful.append((key, value))

        if HASH.search(short := shapes.cut_hashes(entry.url)):
            name = families.by_hash_length(address)
            if (self._marks.claim(short, entry.id) if claim else self._marks.get(short)) not in (entry.id, None):
                return [name], True, meaningful

        tokens, has_token = [], False
        for name, rest, is_sure in candidates:
            first = self._marks.claim(f"{name} {rest}", entry.id) if claim else self._marks.get(f"{name} {rest}")
            if first not in (entry.id, None):
                tokens.append(name)
                has_token |= is_sure
        return tokens, has_token, meaningful

    def _by_path(self, address: Address, next_page: bool) -> Kin:
        path = address.path
        if suffix := shapes.view_suffix(path):
            stem = address.origin + path.removesuffix(suffix)
            if base := self._find(stem) or self._find(f"{stem}/"):
                return Kin(Role.NAMED_VIEW, [families.of_view(address, suffix)], base)
        names = families.by_path(address)
        if shapes.pagination_suffix(path) or (next_page and shapes.NUMBER in names[0].rpartition("/")[2]):
            return Kin(Role.CALENDAR if shapes.is_dated(path, []) else Role.PAGINATION, names)
        if shapes.is_dated(path, []):
            return Kin(Role.CALENDAR, names)
        return Kin(Role.VIEW if shapes.is_search(path, []) else Role.PAGE, names)

    def _by_query(self, address: Address, parameters: Parameters, next_page: bool, is_vouched: bool) -> Kin:
        own, across, any_query = families.by_query(address, parameters)
        base, added = self._base(address, parameters)
        if any(shapes.is_identifier(name) for name, _ in added):
            base = None
        choosing = sum(name.lower() not in shapes.PAGE_NAMES or not value.isdigit() for name, value in parameters)
        turns_page = bool(base) and all(name.lower() in shapes.PAGE_NAMES for name, _ in added)

        if shapes.asks_for_view(parameters):
            role = Role.NAMED_VIEW if base and (len(parameters) > 1 or self._is_shared(own, across)) else Role.VIEW
        elif shapes.is_search(address.path, parameters):
            role = Role.VIEW
        elif choosing < len(parameters) and (choosing <= 1 or (turns_page and is_vouched)):
            role = Role.PAGINATION
        elif shapes.is_dated("", parameters):
            role = Role.CALENDAR
        elif base and self._families[across].revisions > max(self._families[across].pages / 2, 2):
            role = Role.NAMED_VIEW
        elif base and (len(parameters) > 1 or self._is_shared(own, across)):
            role = Role.VIEW
        else:
            role = Role.PAGINATION if next_page else Role.PAGE
        return Kin(role, [*dict.fromkeys([own, across if base else own, any_query])], base)

    def _is_shared(self, own: str, across: str) -> bool:
        """Whether other pages take the same query, as they take a view, where a script's records have their own."""
        return self._families[own].pages == 0 < self._families[across].pages or self._families[across].bases > 1

    def _base(self, address: Address, parameters: Parameters) -> tuple[int | None, Parameters]:
        """The known page that this URL is but for one parameter or all, and those parameters."""
        bare = address.origin + address.path
        pairs = [f"{name}={value}" for name, value in parameters]
        shorter = [
            (f"{bare}?{'&'.join(pairs[:at] + pairs[at + 1 :])}", [parameters[at]])
            for at in reversed(range(len(pairs) if 1 < len(pairs) <= 8 else 0))
        ]
        for url, added in [*shorter, (bare, parameters)]:
            if id := self._find(url):
                return id, added
        return None, parameters
