"""Working out a run's settings, source and scope from the user's options and the saved crawl."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from clew import edition
from clew.archives.archive import Archive
from clew.errors import ClewError, UsageError
from clew.frontier.policy import Hooks
from clew.scope import Patterns, file_ending, scope_of
from clew.seeds import seed_url
from clew.settings import OPTIONS, Settings, flag, is_path
from clew.store.database import NoCrawl, Store, reading
from clew.store.folder import StateFolder
from clew.urls import split

_ADDED_TO = ("seed", "delay")  # on resuming, these join their saved values where other options replace them
_RESTART_WIDER = "start afresh with --restart and a wider --allow"
_OR_AFRESH = "to resume, add --restart to start afresh, or use another folder with --state."


@dataclass
class Plan:
    """What one run is to do."""

    settings: Settings
    archive: Archive | None
    scope: list[str]
    before: Settings | None = None  # the saved settings, when this run resumes a crawl
    notices: list[str] = field(default_factory=list)

    def changes(self, *names: str) -> bool:
        return bool(self.before) and any(getattr(self.before, name) != getattr(self.settings, name) for name in names)


def resolve_source(source: str) -> str:
    """A SOURCE as the settings hold it: a normalised URL, or an absolute path."""
    # In "C:\corpus\" the last backslash escapes the quote, which Windows then passes along.
    source = source if os.path.lexists(source) else source.strip().strip('"')
    if not source:
        raise UsageError("The source is empty: give a corpus folder, an archive or a URL.")
    return os.path.abspath(os.path.expanduser(source)) if is_path(source) else seed_url(source)


def open_source(source: str, base_url: str | None = None) -> Archive | None:
    if Settings(source).live:
        if base_url:
            raise UsageError("--base-url gives a folder its address, and a live site has one: leave it out.")
        return None
    from clew.archives.detect import open_archive

    return open_archive(source, base_url)


def before_locking(
    source: str | None, folder: StateFolder, given: dict[str, Any], hooks: Hooks, restart: bool
) -> tuple[str, Archive | None, Plan | None]:
    """The source and its archive, and the plan if the crawl is new. A resumed one is planned under the lock."""
    if source is not None:
        source = resolve_source(source)
        archive = open_source(source, given.get("base_url"))
        return source, archive, fresh(source, archive, given) if restart or not folder.database.exists() else None
    with suppress(NoCrawl), reading(folder) as store:
        saved = Settings.load(store.meta.settings)
        archive = open_source(saved.source, given.get("base_url") or saved.base_url)
        return saved.source, archive, repeated(store, archive, given, hooks) if restart else None
    raise UsageError(f'There is no crawl in "{folder.path}" to resume: give a corpus folder, an archive or a URL.')


def fresh(source: str, archive: Archive | None, given: dict[str, Any], saved_scope: Sequence[str] = ()) -> Plan:
    settings = Settings(source, **given)
    notices: list[str] = []
    seeds, scope = list(settings.seed), list(saved_scope or settings.allow)
    if not archive:
        seeds.insert(0, source)
    elif not seeds and settings.edition:
        seeds, scope = list(edition.SEEDS), scope or list(edition.SCOPE)
    elif not seeds:
        seeds, notice = archive.seeds()
        notices += filter(None, [notice])
        if settings.base_url:  # every page is a seed
            deny = Patterns([*settings.deny, *["*.xml"] * settings.no_sitemaps])
            seeds = [seed for seed in seeds if not deny.match(split(seed))] or seeds[:1]
        if not (scope or settings.same_host):
            scope = archive.scope()
    settings = replace(settings, seed=tuple(dict.fromkeys(seeds)))
    settings = replace(settings, order=settings.crawl_order)  # so that raising a limit does not change it
    scope = scope or list(dict.fromkeys(scope_of(seed, settings.same_host) for seed in settings.seed))
    return _checked(Plan(settings, archive, scope, None, notices), settings.seed)


def repeated(store: Store, archive: Archive | None, given: dict[str, Any], hooks: Hooks) -> Plan:
    """A new crawl of the saved source, with the saved options wherever none is given."""
    before = Settings.load(store.meta.settings)
    if hooks.bind is None and (changes := store.meta.custom[0]):
        raise ClewError(
            f'The crawl in "{store.folder.path}" was made with an edited crawler.py ({"; ".join(changes)}): '
            "restart it with that file's main.py, or name the source to start from the stock rules."
        )
    options = {name: getattr(before, name) for name in OPTIONS} | _changes(before, given, ("delay",))
    if "order" not in given and before.order == replace(before, order=None).crawl_order:
        options["order"] = None  # it was only the default, which follows the limits
    _check_headers(store, before, Settings(**options), "add that, or name the source to start without it.")
    keeps_scope = archive and not given.keys() & {"seed", "allow", "same_host"}  # an archive may have set its own
    return fresh(before.source, archive, options, store.meta.scope if keeps_scope else ())


def resumed(store: Store, source: str, archive: Archive | None, given: dict[str, Any], hooks: Hooks) -> Plan:
    """The saved crawl with the options that may change. A store that has no crawl yet starts one."""
    if not store.meta.settings:
        return fresh(source, archive, given)
    before = Settings.load(store.meta.settings)
    if (archive.signature if archive else source) != store.meta.signature:
        what = "with other records" if archive and source == before.source else f'not of "{source}"'
        raise _refusal(store, f'is of "{before.source}", {what}')
    for name, value in given.items():
        old = getattr(before, name)
        if OPTIONS[name].metadata.get("fixed") and (set(value) != set(old) if isinstance(old, tuple) else value != old):
            made = f"with {_shown(name, old)}, not {_shown(name, value)}" if old else f"without {_shown(name, value)}"
            raise _refusal(store, f"was made {made}")
    if not all(map(hooks.may_change, {*hooks.changes} ^ {*store.meta.custom[0]})):
        then, now = ("; ".join(changes) or "the stock rules" for changes in (store.meta.custom[0], hooks.changes))
        raise _refusal(store, f"was made with another crawler.py or analytics.py (then: {then}; now: {now})")

    settings = replace(before, source=source, **_changes(before, given, _ADDED_TO))
    _check_headers(store, before, settings, f"add that {_OR_AFRESH}")
    known = set(before.seed)
    added = [seed for seed in settings.seed if seed not in known]
    return _checked(Plan(settings, archive, store.meta.scope, before), added)


def _changes(before: Settings, given: dict[str, Any], added_to: Sequence[str]) -> dict[str, Any]:
    """The saved options that change. Those named in `added_to` are appended to, and the others replaced."""
    merged = {name: (*getattr(before, name), *given[name]) for name in added_to if name in given}
    if "delay" in merged:  # the later of two for one host wins
        merged["delay"] = tuple({text.rpartition("=")[0]: text for text in merged["delay"]}.values())
    if "seed" in merged:
        merged["seed"] = tuple(dict.fromkeys(merged["seed"]))
    return {"header": (), **given, **merged}


def _check_headers(store: Store, before: Settings, settings: Settings, remedy: str) -> None:
    names = {name.lower() for name, _ in settings.headers}
    if lacking := [name for name, _ in before.headers if name.lower() not in names]:
        wanted = " ".join(f'--header "{name}: ..."' for name in lacking)
        raise _refusal(store, f"sends a header whose value is never saved, so it needs {wanted} again", remedy)


def _refusal(store: Store, difference: str, remedy: str = f"run it as it was {_OR_AFRESH}") -> ClewError:
    return ClewError(f'The crawl in "{store.folder.path}" {difference}: {remedy}')


def _shown(name: str, value: Any) -> str:
    if not value:
        return f"no {flag(name)}"
    values = value if isinstance(value, tuple) else [value]
    return flag(name) if value is True else " ".join(f'{flag(name)} "{each}"' for each in values)


def _checked(plan: Plan, new_seeds: Sequence[str]) -> Plan:
    """Validate a plan before any file is changed."""
    settings, archive = plan.settings, plan.archive
    scope, deny = Patterns(plan.scope), Patterns(settings.deny)
    Patterns([*settings.keep, *filter(None, settings.delays)])  # only to raise for a bad one
    for pattern in (*settings.deny, *settings.keep):
        word = re.fullmatch(r"(?:\*?\.)?([\w-]+)", pattern)
        if word and word[1] != "localhost" and not file_ending(pattern):
            remedy = f'to match text anywhere in a URL, write "*{word[1]}*"'
            plan.notices.append(f'The pattern "{pattern}" names hosts, not pages: {remedy}.')
    if settings.fetch and (archive or not plan.before):
        raise UsageError("--fetch adds a URL to a saved crawl of a live site: leave it out, or crawl the site first.")
    if settings.base_url and settings.cluster:
        raise UsageError("A built site is read on this machine: leave --cluster out.")
    for name in ("assets",) if settings.base_url else ("assets", "check_site", "check_links"):
        if archive and getattr(settings, name):
            raise UsageError(f"{flag(name)} needs a live site, and a corpus is read without the network: leave it out.")
    if settings.ca_bundle and not os.path.exists(settings.ca_bundle):
        raise UsageError(f'There is no file "{settings.ca_bundle}": give --ca-bundle a file of PEM certificates.')
    for seed in new_seeds:
        if not scope.match(split(seed)):
            remedy = _RESTART_WIDER if plan.before else "widen --allow, or choose another with --seed"
            raise UsageError(f"The seed {seed} is outside the scope ({', '.join(plan.scope[:5])}): {remedy}.")
        if deny.match(split(seed)):
            raise UsageError(f"The seed {seed} matches --deny: narrow that pattern, or choose another seed.")
    if archive:
        absent = [seed for seed in new_seeds if archive.locate(seed) is None]
        if absent and len(absent) == len(settings.seed):
            raise ClewError(
                f"The seed {absent[0]} has no record in this corpus: name a page that it holds with --seed URL."
            )
        plan.notices += [f"The seed {seed} has no record in this corpus." for seed in absent[:10]]
        plan.notices += archive.warnings()
    return plan
