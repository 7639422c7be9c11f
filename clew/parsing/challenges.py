"""Recognising answers that replace the requested page: a bot protection challenge, and a "not found" page."""

import re

from clew.models import CHALLENGE, Page, Response, Verdict

# Bot protection sets these headers when it blocks a request, whatever the status.
_ACTED = frozenset({"cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "x-sucuri-block", "sg-captcha"})
# These only show that the site has bot protection, so they count only with a 403 or a 503.
_PRESENT = frozenset({"cf-ray", "x-datadome", "x-dd-b", "x-iinfo", "x-sucuri-id", "x-kpsdk-ct"})
_SERVERS = ("cloudflare", "ddos-guard", "akamaighost", "sucuri", "imperva", "qrator")
_REFUSALS = (403, 503)
_NOT_FOUND = re.compile(
    r"^\W*(?:(?:error\W*)?404\W*(?:$|error)|not found\b)"
    r"|\b(?:(?:page|file|404\W*) not|nothing) found\b|\bno such page\b",
    re.IGNORECASE | re.MULTILINE,
)


def says_not_found(page: Page) -> bool:
    return bool(_NOT_FOUND.search(f"{page.title}\n{page.heading}"))


def challenge_in(response: Response) -> Verdict | None:
    if response.status == 200:
        return None
    names = {name for name, _ in response.headers}
    has_wall = not _PRESENT.isdisjoint(names) or (response.header("server") or "").lower().startswith(_SERVERS)
    if _ACTED.isdisjoint(names) and not (has_wall and response.status in _REFUSALS):
        return None
    return Verdict(CHALLENGE, f"a bot wall answered {response.status} in its place, and may let a browser through")
