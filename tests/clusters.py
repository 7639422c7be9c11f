"""A real `dask scheduler` and real `dask worker` processes, on loopback alone."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import psutil

from tests.running import ROOT, wait_for

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
WITHOUT_CLEW = "import sys; sys.modules['clew'] = None"


class Dask:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        card = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", 0, "--scheduler-file", card, "--preload", WITHOUT_CLEW)
        try:
            self.address = wait_for(lambda: _address_in(card))
        except BaseException:
            self.stop()
            raise

    def add_worker(self, *options, preload="tests.faulty_worker"):
        return self._start("worker", self.address, "--nthreads", 1, "--memory-limit", 0, "--preload", preload, *options)

    def workers(self, count):
        """Wait until the scheduler knows just so many workers, all alive, and give their process IDs by address."""
        from distributed import Client

        def found():
            pids = client.run(os.getpid, on_error="ignore")
            return [pids] if len(pids) == len(client.nthreads()) == count else None

        with Client(self.address, set_as_default=False) as client:
            return wait_for(found)[0]

    def end(self, process):
        with suppress(psutil.Error):
            for each in (process, *process.children(recursive=True)):
                with suppress(psutil.Error):
                    each.kill()
        process.wait()
        process.poll()

    def stop(self):
        for process in self.processes:
            self.end(process)

    def _start(self, role, *options):
        command = [sys.executable, "-m", "dask", role, *LOOPBACK, *map(str, options)]
        environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        environment |= {"PYTHONPATH": str(ROOT), "DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        with open(self.folder / "dask.log", "ab") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.processes.append(psutil.Popen(command, cwd=self.folder, env=environment, **options))
        return self.processes[-1]


def _address_in(card):
    with suppress(OSError, ValueError):
        return json.loads(card.read_text())["address"]
    return None
