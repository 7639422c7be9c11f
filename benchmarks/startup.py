"""How long the quick commands take, against starting Python and doing nothing.

python -m benchmarks.startup STATE
"""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

ROUNDS = 30


def measure(state: Path) -> dict[str, float]:
    commands = {
        "python": ["-c", "pass"],
        "--help": ["-m", "clew", "--help"],
        "status": ["-m", "clew", "status", "--state", str(state)],
    }
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(ROUNDS):  # by turns, so that a busy moment touches all three
        for name, arguments in commands.items():
            started = time.perf_counter()
            subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
            seconds[name].append(time.perf_counter() - started)
    bare = median(seconds.pop("python"))
    return {f"{name} / python -c pass": median(times) / bare for name, times in seconds.items()}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for label, figure in measure(Path(sys.argv[1])).items():
        print(f"{label}: {figure:.1f}")
