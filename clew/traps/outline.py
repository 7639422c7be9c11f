"""What a URL says of its families by itself, before any evidence is asked. Nothing here reads or writes the state."""

from clew.model import Kin, Outline, Role
from clew.traps import shapes
from clew.urls import Address

PATH_PATIENCE = 20  # barren pages, as for the other kinds of family in kinship.py


def outline(address: Address, next_page: bool = False) -> Outline:
    """`next_page` says that the link to it turns a page."""
    site, path, segments = site_of(address), address.path, address.segments
    tokens = []
    for at, segment in enumerate(segments):
        token = segment.rpartition("=")[2]
        looks_it = shapes.is_token(token)
        if looks_it or (at + 1 < len(segments) and shapes.is_unbroken(token)):
            tokens.append((at, token_family(site, segments, at), looks_it))
    if suffix := shapes.pagination_suffix(path):
        return Outline(tokens, _listing(site, path, suffix), None)
    return Outline(tokens, _plain(site, path, segments, next_page), shapes.view_suffix(path))


def site_of(address: Address) -> str:
    return f"{address.host}:{address.port}" if address.port else address.host


def token_family(site: str, segments: list[str], at: int) -> str:
    return "/".join([site, *map(shapes.mask, segments[:at]), "ANY"])


def _listing(site: str, path: str, suffix: str) -> Kin:
    listing = [segment for segment in path.removesuffix(suffix).split("/") if segment]
    turn = shapes.mask(suffix).rstrip("/")
    kin = Kin(Role.PAGINATION, ("/".join([site, *map(shapes.mask, listing)]) + turn, PATH_PATIENCE))
    if len(listing) > 1:
        kin.across = f"{site}{shapes.section(listing)}{turn}", PATH_PATIENCE
    return kin


def _plain(site: str, path: str, segments: list[str], next_page: bool) -> Kin:
    shape = shapes.path_shape(segments)
    role = (
        Role.SEARCH
        if shapes.is_search(path, [])
        else Role.CALENDAR
        if shapes.is_dated(path, [])
        else Role.PAGINATION
        if next_page and "N" in shape.rpartition("/")[2]
        else Role.PAGE
    )
    kin = Kin(role, (site + shape, PATH_PATIENCE), peers=site + shapes.section(segments))
    # /wiki/a/changes/7 and /wiki/b/changes/7 are kin, whatever the word.
    if len(segments) > 3 and segments[-1].isdigit() and not segments[-2].isdigit():
        kin.across = f"{site}{shapes.section(segments)}/{shapes.mask(segments[-2])}/N", PATH_PATIENCE
    return kin
