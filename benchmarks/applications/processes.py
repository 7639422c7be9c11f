"""Running the applications' set-up commands and servers."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

Command = Sequence[str | Path]
START_SECONDS = 120
# Without these functions, a PHP application cannot phone home, send mail or look up a name.
NETWORK_FUNCTIONS = "curl_exec,curl_multi_exec,fsockopen,stream_socket_client,gethostbyname,gethostbyaddr,mail"
PHP = ["php", "-dallow_url_fopen=0", f"-ddisable_functions={NETWORK_FUNCTIONS}", "-ddisplay_errors=0"]


class ApplicationError(Exception):
    """An application could not be installed, started or asked."""


def require_debian(name: str, packages: Sequence[str]) -> None:
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *packages]
    try:
        lines = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    except FileNotFoundError:
        lines = []
    if missing := [package for package in packages if f"{package} installed" not in lines]:
        raise ApplicationError(f"{name} needs Debian 12 packages. Run: apt-get install {' '.join(missing)}")


def run(command: Command, home: Path, stdin: str = "", **variables: str) -> str:
    """Run a command in an application's folder, with extra environment variables, and return its output."""
    done = subprocess.run(command, cwd=home, input=stdin, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise ApplicationError(f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


@contextmanager
def server(command: Command, home: Path, address: int | Path, **variables: str) -> Iterator[None]:
    """Run a server for the length of the block, which starts once its loopback port or Unix socket is open."""
    log = home / f"{Path(command[0]).name}.log"
    with log.open("a") as output:
        process = subprocess.Popen(
            command, cwd=home, env=os.environ | variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _is_open(address):
            if process.poll() is not None or time.monotonic() > deadline:
                raise ApplicationError(f"{command[0]} did not start. See {log}.")
            time.sleep(0.05)
        yield
    finally:
        process.terminate()
        process.wait()


def php_server(home: Path, port: int, *arguments: str | Path, **variables: str) -> AbstractContextManager[None]:
    (home / "sessions").mkdir(exist_ok=True)
    settings = ["-dopcache.enable_cli=1", f"-dsession.save_path={home}/sessions"]
    return server([*PHP, *settings, "-S", f"127.0.0.1:{port}", *arguments], home, port, **variables)


def _is_open(address: int | Path) -> bool:
    if isinstance(address, Path):
        return address.exists()
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", address)) == 0
