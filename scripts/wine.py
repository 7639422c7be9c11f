"""Run Clew's main jobs on Windows Python under Wine: python scripts/wine.py FOLDER [PYTEST ARGUMENT...]

The first run installs Python, the dependencies and a Wine prefix in FOLDER. Needs x86-64 Linux with wine, micromamba
and binutils. The jobs are tests/windows_jobs.py; name other tests to run those instead.
"""

import configparser
import os
import subprocess
import sys
from pathlib import Path

from environment import ROOT

PYTHON = "3.12"
EXTRA = ["colorama", "pytest", "trustme"]  # pip judges "only on Windows" by the system that it runs on


def run(*command: str | Path, cwd: Path | None = None) -> None:
    subprocess.run(command, check=True, cwd=cwd, stdin=subprocess.DEVNULL)


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def install_python(home: Path) -> None:
    if not (home / "python.exe").exists():
        run("micromamba", "create", "-yq", "-p", home, "--platform", "win-64", "-c", "conda-forge", f"python={PYTHON}")
    (home / "DLLs/_wmi.pyd").unlink(missing_ok=True)  # it crashes Wine 8, and Python does without it


def install_packages(home: Path) -> None:
    (setup := configparser.ConfigParser()).read(ROOT / "setup.cfg")
    wanted = f"{setup['options']['install_requires']} {setup['options.extras_require']['web']}".split() + EXTRA
    packages, stamp = home / "Lib/site-packages", home / "clew-installed"
    if not stamp.exists() or stamp.read_text().split() != wanted:
        wheels = ["--platform=win_amd64", f"--python-version={PYTHON}", "--only-binary=:all:"]
        run(sys.executable, "-m", "pip", "install", "-qU", "--no-compile", "--target", packages, *wheels, *wanted)
        stamp.write_text("\n".join(wanted))
    # Wine 8 has no CopyFile2, and shutil does without it.
    (packages / "clew.pth").write_text(f"{windows_path(ROOT)}\nimport _winapi; del _winapi.CopyFile2\n")


def make_prefix(prefix: Path) -> None:
    if (share := prefix / "dosdevices/unc/server/share").exists():
        return
    run("wine", "wineboot", "-i")
    run("wine", "winecfg", "-v", "win10")
    library = prefix / "drive_c/windows/system32/bcryptprimitives.dll"
    if not library.exists():  # extensions written in Rust need one function of it, which Wine 8 has by another name
        (prefix / "b.def").write_text("LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        run("as", "-o", "e.o", cwd=prefix)
        run("objcopy", "-O", "pe-x86-64", "e.o", "e.obj", cwd=prefix)
        run("ld", "-m", "i386pep", "--shared", "-e", "0", "-o", library, "e.obj", "b.def", cwd=prefix)
    share.mkdir(parents=True)


def main(folder: Path, arguments: list[str]) -> int:
    home, prefix = folder / "python", folder / "prefix"
    install_python(home)
    install_packages(home)
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    os.environ.update(
        WINEPREFIX=str(prefix),
        WINEPATH=windows_path(home / "Library/bin"),
        WINEDLLOVERRIDES="ucrtbase=n,b;mscoree=;mshtml=;winedbg.exe=",
        WINEDEBUG="-all",
        CLEW_TEST_SHARE=r"\\server\share",
    )
    make_prefix(prefix)
    command = ["wine", str(home / "python.exe"), "-m", "pytest", *(arguments or ["tests/windows_jobs.py"])]
    # Windows Python cannot start on a Linux terminal or file, so its output goes through a pipe.
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        while process.stdout and (chunk := os.read(process.stdout.fileno(), 4096)):
            os.write(sys.stdout.fileno(), chunk)
    return process.returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]) if sys.argv[1:] else __doc__)
