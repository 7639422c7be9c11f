"""A server to talk to, in this process or as `clew serve`, and a site whose crawl lasts as long as a test likes."""

import random
import re
import threading
from contextlib import contextmanager, suppress

import psutil
import requests

from clew.web.access import Access
from clew.web.jobs import Jobs
from clew.web.server import application
from tests import running
from tests.server import page

TOKEN = "a-token-for-tests-only"


@contextmanager
def client(root, access=None, states=(), max_pages=500):
    jobs = Jobs(root, access or Access(), max_pages, states)
    with jobs.running():
        yield application(jobs).test_client()


def start(web, url, wait=0, **fields):
    answer = web.post(f"/api/jobs?wait={wait}", json={"url": url, "delay": 0, "render": "never", **fields})
    assert answer.status_code == 201, answer.text
    return answer.json


def rested(web, job):
    return web.get(f"/api/jobs/{job['id']}?wait=120").json


def with_pages(web, job):
    return running.wait_for(lambda: web.get(f"/api/jobs/{job['id']}").json["progress"]["pages"])


class Server:
    def __init__(self, folder, *arguments, env=None):
        self.folder, self.arguments, self.env, self.port = folder, arguments, env, 0
        self.orphans = []

    def start(self):
        self.process = running.start("serve", f"--port={self.port}", *self.arguments, cwd=self.folder, env=self.env)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.origin, self.port = re.search(r"(http://\S+:(\d+))/", line).groups()
        return self

    def ask(self, method, path, **options):
        return requests.request(method, self.origin + path, timeout=2 * running.PATIENCE, **options)

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def kill(self):
        self.orphans += self.descendants()
        self.process.kill()
        running.finish(self.process)

    def stop(self):
        self.process.terminate()
        return running.finish(self.process)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        if self.process.returncode is None:
            self.kill()
        for process in self.orphans:
            with suppress(psutil.Error):
                process.kill()


def prose(seed):
    choose = random.Random(seed).choices
    return " ".join("".join(choose("aeioulmnrst", k=6)) for _ in range(60))


class Trail:
    """Routes in which each page leads to the next, slowly, until `end()` makes the next page asked for the last."""

    def __init__(self):
        self.ended = threading.Event()
        self.end = self.ended.set
        self.last = None

    def __call__(self, handler):
        if not (match := re.fullmatch(r"/(?:step(\d+))?", handler.path)):
            return None
        step = int(match[1] or 0)
        if self.last is None and self.ended.wait(0.2):
            self.last = step
        return page(prose(step), *[f"/step{step + 1}"] * (step != self.last), title=f"Step {step}")
