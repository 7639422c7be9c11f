"""main.py with a fault at an exact point, which the environment variable FAULT names as "KIND ARGUMENT".

Workers import this file too, so its patches hold in them.

    stall PATH      the worker that reads PATH writes its ID to the file `stalled`, and waits for a file `go`
    hang PATH       the same, and meanwhile the pool's clock races
    crash PATH      the worker that reads PATH dies
    kill N          the process is killed after N results, between checkpoints
    kill-saving N   it is killed in its Nth checkpoint, with everything written but not committed
    full N          no file can grow from its Nth checkpoint on
    stuck N         its Nth checkpoint writes the file `stalled`, and never ends
"""

import itertools
import os
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from clew.archives.corpus import CborCorpus
from clew.cli import main
from clew.engine import loop as crawler
from clew.engine.pipeline import Pipeline
from clew.store.database import Store
from clew.workers import pool as workers

KIND, ARGUMENT = os.environ["FAULT"].split()
STALLED = Path("stalled")
calls, leaps = itertools.count(1), [0]


def before(owner, name, action):
    original = getattr(owner, name)

    def patched(*args):
        action(*args)
        return original(*args)

    setattr(owner, name, patched)


def at_the_nth_call(action):
    return lambda *_: next(calls) == int(ARGUMENT) and action()


def at_the_page(action):
    return lambda archive, place, url: urlsplit(url).path == ARGUMENT and action()


def stall():
    draft = Path(f"stalled.{os.getpid()}")
    draft.write_text(str(os.getpid()))
    draft.replace(STALLED)
    while not Path("go").exists():
        time.sleep(0.01)


def die():
    psutil.Process().kill()


def fill_the_disk():
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))


owner, name, action = {
    "stall": (CborCorpus, "read", at_the_page(stall)),
    "hang": (CborCorpus, "read", at_the_page(stall)),
    "crash": (CborCorpus, "read", at_the_page(die)),
    "kill": (Pipeline, "process", at_the_nth_call(die)),
    "kill-saving": (Store, "commit", at_the_nth_call(die)),
    "full": (Store, "commit", at_the_nth_call(fill_the_disk)),
    "stuck": (Store, "commit", at_the_nth_call(stall)),
}[KIND]
before(owner, name, action)
crawler.CHECKPOINT_SECONDS = 0.005 if KIND == "kill" else 0
if KIND == "hang":
    workers.HANG_SECONDS = 3

if __name__ == "__main__":
    main()
