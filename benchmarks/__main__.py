"""Every benchmark but those of scale, one after another. Let nothing else run meanwhile.

    python -m benchmarks CORPUS TOOLS SITE [OTHER_EDITION ...]

TOOLS is the folder that holds the yardsticks, parse_floor.py and scrapy_baseline.py. SITE is as for benchmarks.live.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import corpus, inputs, kills, limits, live, politeness, rendering, startup, web
from benchmarks.measuring import MAIN, timed


def main(records: Path, tools: Path, site: Path, *editions: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        timed([*MAIN, records, "--quiet"], folder)
        state = Path(folder, "frontier_state")
        benchmarks: dict[str, Callable[[], dict[str, float]]] = {
            "corpus": lambda: corpus.measure(records, tools / "parse_floor.py", list(editions)),
            "kills": lambda: kills.measure_corpus(records),
            "kills, live": kills.measure_live,
            "live": lambda: live.measure(site, tools / "scrapy_baseline.py"),
            "live, --max-pages": lambda: live.measure(site, tools / "scrapy_baseline.py", 10_000),
            "limits": limits.measure,
            "inputs": inputs.measure,
            "politeness": politeness.measure,
            "rendering": lambda: rendering.measure(site=site),
            "web": lambda: web.measure(state),
            "startup": lambda: startup.measure(state),
        }
        for name, measure in benchmarks.items():
            print(name, flush=True)
            for label, figure in measure().items():
                print(f"  {label}: {figure:,.3f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
