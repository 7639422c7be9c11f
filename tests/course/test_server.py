import json
import pickle
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime

import cbor2
import pytest
import requests

from clew import edition
from clew.archives.detect import open_archive
from clew.course.cache import Cache
from clew.course.server import serving
from clew.errors import ClewError
from clew.models import Failure, Response
from tests.builders import FORMATS, HTML, build
from tests.running import start

HOME = "https://www.ics.uci.edu/"
PAGES = {
    HOME: "<p>Café</p>",
    HOME + "folder/": "<p>A folder</p>",
    HOME + "robots.txt": Response(HOME + "robots.txt", 200, (), b"User-agent: *\nDisallow: /private"),
    HOME + "private": "<p>Hidden</p>",
    HOME + "moved": Response(HOME + "moved", 301, body=b"", location=HOME + "folder/"),
    HOME + "away": Response(HOME + "away", 302, body=b"", location="https://elsewhere.example/"),
    HOME + "loop": Response(HOME + "loop", 302, body=b"", location=HOME + "loop"),
    HOME + "dead": Response(HOME + "dead", failure=Failure("connect", "no answer")),
    HOME + "error": Response(HOME + "error", 500, HTML, b"Oops"),
}
REGISTER = """
import sys
from rtypes import dimension, pcc_set, primarykey
from spacetime import Node

@pcc_set
class Register:
    crawler_id = primarykey(str)
    load_balancer = dimension(tuple)

    def __init__(self, crawler_id):
        self.crawler_id, self.load_balancer = crawler_id, ()

def ask(frame):
    frame.add_one(Register, entry := Register("IR 42"))
    frame.commit()
    frame.push_await()
    while not entry.load_balancer:
        frame.pull_await()
    address = entry.load_balancer
    frame.delete_one(Register, entry)
    frame.commit()
    frame.push()
    return address

print(*Node(ask, Types=[Register], dataframe=("127.0.0.1", int(sys.argv[1])), threading=True).start())
"""


@contextmanager
def served(source, log=None, port=0):
    with serving(Cache(open_archive(source), edition.SCOPE), "127.0.0.1", port, 0, log, print) as ports:
        yield ports


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return build("cbor", tmp_path_factory.mktemp("served"), PAGES)


@pytest.fixture(scope="module")
def ports(source):
    with served(source) as both:
        yield both


def fetch(port, url, agent="IR 42"):
    reply = requests.get(f"http://127.0.0.1:{port}/", params={"q": url, "u": agent}, timeout=30)
    assert reply.status_code == 200
    return cbor2.loads(reply.content)


def test_the_spacetime_package_registers_with_the_command_and_is_sent_to_the_cache(source, tmp_path):
    with start("course", "serve", source, "--port", 0, cwd=tmp_path) as server:
        try:
            port = next(line for line in server.stdout if "PORT = " in line).split()[-1]
            told = subprocess.check_output([sys.executable, "-c", REGISTER, port], cwd=tmp_path, text=True, timeout=60)
            host, cache_port = told.split()
            assert (host, fetch(cache_port, HOME)["status"]) == ("127.0.0.1", 200)
        finally:
            server.kill()


@pytest.mark.parametrize("format", FORMATS)
def test_any_archive_answers_for_urls_as_the_starters_frontier_spells_them(tmp_path, format):
    with served(build(format, tmp_path, dict(list(PAGES.items())[:2]))) as (_, port):
        home, folder = (pickle.loads(fetch(port, url)["response"]) for url in (HOME[:-1], HOME + "folder"))
    assert (home.status_code, home.text, folder.content) == (200, "<p>Café</p>", b"<p>A folder</p>")
    assert home.headers["content-type"].startswith("text/html")
    assert (format[:4], folder.url) in {("cbor", HOME + "folder"), (format[:4], HOME + "folder/")}


@pytest.mark.parametrize(
    ("url", "status"),
    [
        (HOME + "absent", 404),
        (HOME + "error", 500),
        ("", 600),
        (HOME + "a" * 9000, 600),
        (HOME + "dead", 601),
        (HOME + "loop", 601),
        ("ftp://www.ics.uci.edu/", 603),
        ("https://physics.uci.edu/", 604),
        (HOME + "away", 604),
        (HOME + "paper.pdf", 605),
        ("http://[", 606),
        (HOME + "private", 608),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_each_refusal_has_its_status_and_a_reason(ports, url, status):
    answer = fetch(ports[1], url)
    assert (answer["status"], "error" in answer, "response" in answer) == (status, status >= 600, status < 600)


def test_a_page_over_the_limit_is_too_big(tmp_path):
    assert Cache(open_archive(build("cbor", tmp_path, {HOME: "a" * 20_000_001})), ["*"]).answer(HOME).status == 607


def test_a_redirect_is_followed_and_gives_the_final_url(ports):
    answer = fetch(ports[1], HOME + "moved")
    assert answer["url"] == pickle.loads(answer["response"]).url == HOME + "folder/"


@pytest.mark.parametrize("sent", [b"\xff\xff\xff\xff", b"\0\0\0\1\xff", b"\0\0\0\1\x01", b"\0\0\0\3\xa1\x02\x01"])
def test_registration_hangs_up_on_what_is_oversized_or_malformed(ports, sent, capsys):
    with socket.create_connection(("127.0.0.1", ports[0]), timeout=5) as client:
        client.sendall(sent)
        assert client.recv(1) == b""
    assert capsys.readouterr().err == ""


def test_twenty_clients_are_all_answered_and_logged(source, tmp_path):
    asked = [(f'agent "{n % 20}"\n', f"{HOME}?n={n}") for n in range(60)]
    for _ in range(2):  # a second server adds to the log
        with served(source, tmp_path / "log") as (_, port), ThreadPoolExecutor(20) as clients:
            assert {*clients.map(lambda pair: fetch(port, pair[1], pair[0])["status"], asked)} == {404}
    rows = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert sorted((row["agent"], row["url"]) for row in rows) == sorted(asked * 2)
    assert all(datetime.fromisoformat(row["time"]).tzinfo for row in rows)


def test_a_busy_port_and_another_file_for_a_log_are_refused(source, ports, tmp_path):
    with pytest.raises(ClewError, match="choose another --port"), served(source, port=ports[0]):
        pass
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(ClewError, match="not a log of this server"), served(source, tmp_path / "notes"):
        pass
