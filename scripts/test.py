"""Run the tests: python scripts/test.py [pytest's arguments]"""

import subprocess
import sys

from environment import ROOT, prepare

if __name__ == "__main__":
    python = prepare(".venv-test", "[test]")
    sys.exit(subprocess.call([python, "-m", "pytest", "-q", "--numprocesses=auto", *sys.argv[1:]], cwd=ROOT))
