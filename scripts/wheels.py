"""Check that Clew installs with no compiler wherever the README says: python scripts/wheels.py

uv resolves the dependencies, with the extras for users, from wheels alone for each platform and version of Python.
It reads only the packages' metadata, and installs none of them.
"""

import configparser
import subprocess
import sys
from itertools import product

from environment import ROOT, prepare

VERSIONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
PLATFORMS = ("x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-manylinux_2_28", "aarch64-manylinux_2_28")
EXTRAS = ("browser", "web", "cluster")


def main() -> int:
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg", "utf-8")
    extras = [setup["options.extras_require"][name] for name in EXTRAS]
    requirements = "\n".join([setup["options"]["install_requires"], *extras])
    python = str(prepare(".venv-test", "[test]"))
    resolve = [python, "-m", "uv", "pip", "compile", "-", "--quiet", "--only-binary=:all:", f"--python={python}"]
    failed = False
    for platform, version in product(PLATFORMS, VERSIONS):
        target = [f"--python-platform={platform}", f"--python-version={version}"]
        done = subprocess.run([*resolve, *target], input=requirements, text=True, capture_output=True, check=False)
        print(f"Python {version} on {platform}: {done.stderr if done.returncode else 'every package has a wheel'}")
        failed |= bool(done.returncode)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
