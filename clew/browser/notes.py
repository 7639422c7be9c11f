"""What the store keeps about rendering: a verdict with each host, and scores with each page."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from clew.store.tables import Host

INSTALL = "install the [browser] extra with `pip install playwright`, and Chromium with `playwright install chromium`"
MAX_HOSTS = 10


@dataclass(slots=True)
class HostVerdict:
    app: bool = False  # the host has an app, perhaps beside static pages
    unrendered: bool = False  # a page looked like an app, but no browser was available
    # Doubtful pages are grouped by their signs, since a host can have both kinds. These groups proved to be apps.
    proven: list[str] = field(default_factory=list)
    unchanged: dict[str, int] = field(default_factory=dict)  # by group: pages that rendering did not change

    @classmethod
    def of(cls, host: Host) -> "HostVerdict":
        return cls(**json.loads(host.notes or "{}").get("render", {}))

    def save(self, host: Host) -> None:
        host.notes = json.dumps(json.loads(host.notes or "{}") | {"render": asdict(self)})


def unrendered_notice(hosts: list[str]) -> str:
    more = f" and {len(hosts) - MAX_HOSTS:,} more" if len(hosts) > MAX_HOSTS else ""
    return (
        f"Pages on {', '.join(hosts[:MAX_HOSTS])}{more} look like JavaScript apps, and were read without a browser. "
        f"To crawl them whole, {INSTALL}, then run again with --restart."
    )


def explain_scores(notes: dict[str, Any]) -> list[str]:
    """Sentences that explain a page's stored scores."""
    found = notes.get("render")
    if not found:
        return []
    signs = f" ({', '.join(found['signs'])})" if found.get("signs") else ""
    sentences = [f"As a JavaScript app, its HTML scores {found['static']:.2f}{signs}."]
    if "dynamic" in found:
        sentences.append(
            f"What a browser changed scores {found['dynamic']:.2f}, and the two together {found['score']:.2f}; "
            f"it is taken for {'an app' if found['app'] else 'a static page'}."
        )
    sentences.append(f"Its text and links are {'as rendered' if found.get('rendered') else 'those of its HTML'}.")
    if problem := found.get("problem"):
        sentences.append(f"{problem[0].upper()}{problem[1:]}.")
    return sentences
