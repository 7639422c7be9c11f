"""Run the tests: python scripts/test.py [pytest's arguments]"""

import os
import subprocess
import sys

from environment import ROOT, prepare

if __name__ == "__main__":
    python = prepare(".venv-test", "[test]")
    processes = min(2 * (os.cpu_count() or 1), 8)  # many tests spend their time waiting on a server's pace
    options = ["-q", f"--numprocesses={processes}", "--dist=worksteal"]
    sys.exit(subprocess.call([python, "-m", "pytest", *options, *sys.argv[1:]], cwd=ROOT))
