"""The crawl behind `check`: its options, and whether it resumes the saved check or starts afresh."""

import os
from typing import Any

from clew.archives.built import NO_ADDRESS, BuiltSite
from clew.errors import UsageError
from clew.settings import OPTIONS, Settings, flag
from clew.store.database import NoCrawl, reading
from clew.store.folder import StateFolder
from clew.store.progress import State

_OF_LIVE_SITES = ("seed", "allow", "same_host", "traps", "keep")  # a folder is checked whole


def options_for(source: str, given: dict[str, Any], external: bool) -> dict[str, Any]:
    """The crawl options for a check. `source` is a normalised URL or an absolute path."""
    options = given | {"check_site": True, "check_links": external}
    if Settings(source).live:
        return options
    if not os.path.isdir(source):
        what = "is not a folder" if os.path.exists(source) else "does not exist"
        raise UsageError(f"{source} {what}: name the folder of a built site, or give a URL.")
    if names := [name for name in _OF_LIVE_SITES if name in given]:
        raise UsageError(f"{flag(names[0])} is for a live site, and a folder is checked whole: leave it out.")
    return {"base_url": NO_ADDRESS, "traps": "off"} | options


def starts_afresh(source: str, folder: StateFolder, options: dict[str, Any]) -> bool:
    """Whether to replace the saved check, because it has ended or differs. Raises if the saved crawl is not a check."""
    try:
        with reading(folder) as store:
            meta = store.meta
            is_check, state, signature, saved = meta.is_check, meta.state, meta.signature, Settings.load(meta.settings)
    except NoCrawl:
        return False
    if not is_check:
        raise UsageError(
            f'"{folder.path}" holds a crawl of "{saved.source}" that `check` did not make: '
            "give the check its own folder with --state."
        )
    if state not in (State.RUNNING, State.PAUSED) or saved.source != source:
        return True
    wanted = Settings(source, **options)
    if any(getattr(saved, name) != getattr(wanted, name) for name in OPTIONS if OPTIONS[name].metadata.get("fixed")):
        return True
    return bool(wanted.base_url and BuiltSite(source, wanted.base_url).signature != signature)
