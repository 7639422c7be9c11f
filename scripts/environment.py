"""Makes a virtual environment with Clew in it, so that the scripts here need only Python."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def prepare(name: str, extras: str = "") -> Path:
    """The Python of the environment in the folder `name`, which is made or brought up to date if need be."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Clew needs Python 3.11 or later.")
    folder = ROOT / name
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    # Written last, so that an interrupted install is tried again. An environment does not survive a move.
    stamp, wanted = folder / "clew-installed", os.fsencode(f"{ROOT} {extras}\n") + (ROOT / "setup.cfg").read_bytes()
    if python.exists() and stamp.exists() and stamp.read_bytes() == wanted:
        return python
    print(f"Installing Clew's dependencies in {name}. This takes a minute, once.", flush=True)
    # Making it again with another Python would mix the two.
    works = (
        python.exists() and not subprocess.run([python, "-m", "pip", "-V"], capture_output=True, check=False).returncode
    )
    if not works and subprocess.call([sys.executable, "-m", "venv", folder]):
        sys.exit(f"Could not make {folder}. On Debian and Ubuntu, install the package python3-venv first.")
    # A dependency's newest release may have no wheel for this platform yet, and an older one needs no compiler.
    options = ["-q", "--disable-pip-version-check", "--prefer-binary"]
    if subprocess.call([python, "-m", "pip", "install", *options, "-e", f".{extras}"], cwd=ROOT):
        sys.exit("pip could not install the dependencies: check your connection, and run this again.")
    stamp.write_bytes(wanted)
    return python
