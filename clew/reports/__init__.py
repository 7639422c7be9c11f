"""Reports, exports and explanations. They read the store and nothing else."""

from pathlib import Path

from clew.files import write_text
from clew.reports.answers import Answers
from clew.reports.text import text_report
from clew.settings import Settings
from clew.store.database import Store


def write_report(store: Store, settings: Settings, found: Answers) -> Path:
    return write_text(Path(settings.output), text_report(store, settings, found), beside=True)
