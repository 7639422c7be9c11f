import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from clew.errors import UsageError
from clew.web.access import Access
from tests import running
from tests.server import Reply, Site
from tests.web.serving import TOKEN, Server, Trail, client

BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.mark.parametrize(
    ("host", "token", "allowed", "message"),
    [
        ("0.0.0.0", "", (), "needs an access token"),
        ("::", " ", (), "needs an access token"),
        ("", "", (), "needs an access token"),
        ("localhost.example", "", (), "needs an access token"),
        ("0.0.0.0", "short", (), "16 or more"),
        ("127.0.0.1", "", ("10.0.0.0/8",), "leave out --allow-address"),
        ("0.0.0.0", TOKEN, ("intranet",), "takes an address"),
    ],
)
def test_an_unsafe_way_to_serve_is_refused_before_anything_listens(host, token, allowed, message):
    with pytest.raises(UsageError, match=message):
        Access.of(host, token, allowed)


def test_without_a_token_only_loopback_names_are_answered(tmp_path):
    hosts = ["localhost:8040", "127.0.0.1", "[::1]:80", "other.example", "localhost.example", "127.0.0.1.example:80"]
    with client(tmp_path) as web:
        assert [web.get("/", headers={"Host": host}).status_code for host in hosts] == [200] * 3 + [403] * 3


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_cannot_start_a_crawl(tmp_path, headers):
    with client(tmp_path) as web, Site({}) as site:
        assert web.post("/", data={"url": site.url()}, headers=headers).status_code == 403
        assert web.post("/api/jobs", json={"url": site.url()}, headers=headers).status_code == 403
        assert web.get("/api/jobs").json == {"jobs": []}


def test_only_a_server_with_a_token_takes_the_browsers_word_over_a_host_that_a_proxy_has_changed(tmp_path):
    proxied = {"Origin": "https://clew.example:8443", "Sec-Fetch-Site": "same-origin", **BEARER}
    for access, status in ((Access(), 403), (Access(TOKEN), 400)):
        with client(tmp_path, access) as web:
            assert web.post("/", headers=proxied).status_code == status
            assert web.post("/", headers=proxied | {"Sec-Fetch-Site": "same-site"}).status_code == 403


def test_every_answer_has_the_strict_policy(tmp_path):
    with client(tmp_path) as web:
        for path in ("/", "/nowhere", "/api/jobs", "/static/web.js", "/static/report.css"):
            with web.get(path) as answer:
                policy = answer.headers["Content-Security-Policy"]
            assert policy.startswith("default-src 'none';")
            assert set(re.findall(r" ([^;]+)", policy.replace("; ", ";"))) == {"'none'", "'self'"}


def test_with_a_token_every_route_but_the_sign_in_and_the_styles_needs_it(tmp_path):
    with client(tmp_path, Access(TOKEN)) as web:
        admitted = set()
        for rule in web.application.url_map.iter_rules():
            path = re.sub(r"<[^>]*>", "x", re.sub(r"<any\((\w+)[^>]*>", r"\1", rule.rule))
            for method in rule.methods:
                with web.open(path, method=method, headers={"Authorization": f"Bearer {TOKEN}é"}) as answer:
                    if answer.status_code != 401:
                        admitted.add(rule.rule)
        assert admitted == {"/login", "/logout", "/static/<path:filename>", "/static/report.css"}
        assert web.get("/api/jobs", headers=BEARER | {"Host": "clew.example"}).json == {"jobs": []}


def test_signing_in_sets_a_cookie_that_is_not_the_token_and_never_leads_to_another_site(tmp_path):
    with client(tmp_path, Access(TOKEN)) as web:
        assert 'name="next" value="/?pages=6"' in web.get("/?pages=6").text
        assert web.post("/login", data={"token": "wrong"}).status_code == 403
        assert web.get("/").status_code == 401
        for target in ("//other.example", "/\\other.example", "/\t/other.example", "https://other.example"):
            assert web.post("/login", data={"token": TOKEN, "next": target}).location == "/"
        answer = web.post("/login", data={"token": TOKEN, "next": "/?pages=6"}, headers={"Origin": "https://localhost"})
        cookie = answer.headers["Set-Cookie"]
        assert (answer.location, TOKEN in cookie) == ("/?pages=6", False)
        assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(cookie.split("; "))
        assert web.get("/").status_code == 200


def test_signing_out_or_a_new_token_ends_a_session_for_good_and_a_restart_does_not(tmp_path):
    def admitted(token=TOKEN):
        with client(tmp_path, Access(token)) as web:
            bare = web.application.test_client(use_cookies=False)
            return [bare.get("/api/jobs", headers={"Cookie": cookie}).status_code == 200 for cookie in cookies]

    with client(tmp_path, Access(TOKEN)) as web:
        mine, other = web, web.application.test_client()
        answers = [browser.post("/login", data={"token": TOKEN}) for browser in (mine, mine, other)]
        cookies = [answer.headers["Set-Cookie"].partition(";")[0] for answer in answers]
        mine.post("/logout")
    assert admitted() == [False, False, True]
    assert admitted(TOKEN[::-1]) == [False] * 3


def test_a_shared_server_guards_each_hop_renders_nothing_and_keeps_its_token_to_itself(tmp_path):
    trail = Trail()
    with (
        Site({"/": "Secret"}) as private,
        Site({"/": Reply(b"", 302, {"Location": private.url()})}, "127.0.0.2") as site,
        Site(trail, "127.0.0.3") as slow,
        Server(tmp_path, "--allow-address=127.0.0.2/31", env={"CLEW_TOKEN": TOKEN}) as server,
    ):

        def start(url, wait=120, **fields):
            order = {"url": url, "delay": 0, **fields}
            return server.ask("POST", f"/api/jobs?wait={wait}", json=order, headers=BEARER).json()

        assert "does not render" in start(site.url(), render="always")["error"]["fields"]["render"]
        assert start(slow.url(), wait=0, pages=10_000)["render"] == "never"
        running.wait_for(lambda: slow.arrivals)
        crawl = next(process for process in server.descendants() if "crawl" in process.cmdline())
        assert "--render=never" in crawl.cmdline()
        assert TOKEN not in str([crawl.cmdline(), crawl.environ()])
        trail.end()

        for url in (private.url(), site.url()):
            job = start(url)
            assert job["state"] == "failed"
            assert "its address is not a public one, and this server may not crawl those" in job["reason"]
        assert (private.arrivals, "/" in site.paths) == ([], True)

        ended = server.stop()
    assert TOKEN not in ended.stdout + ended.stderr
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]


@pytest.mark.skipif(os.name == "nt", reason="a Procfile is run by a POSIX shell")
def test_the_procfile_serves_on_the_port_that_it_is_given(tmp_path):
    kind, command = (running.ROOT / "Procfile").read_text().strip().split(": ", 1)
    with Site({}) as spare:
        port = spare.port
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    given = {"HOST": "127.0.0.2", "PORT": str(port), "CLEW_TOKEN": TOKEN, "PATH": path, "PYTHONPATH": str(running.ROOT)}
    shell = ["sh", "-c", f"exec {command}"]
    process = subprocess.Popen(shell, cwd=tmp_path, env=os.environ | given, stdout=subprocess.PIPE, text=True)
    try:
        assert (kind, process.stdout.readline()) == ("web", f"Clew is at http://127.0.0.2:{port}/\n")
        answers = [requests.get(f"http://127.0.0.2:{port}/", headers=each, timeout=120) for each in ({}, BEARER)]
        assert [answer.status_code for answer in answers] == [401, 200]
    finally:
        process.terminate()
        ended = running.finish(process)
    assert ended.returncode == 0


def test_a_port_in_use_is_an_error_in_one_sentence(tmp_path):
    with Site({}) as site:
        ended = running.clew("serve", "--port", site.port, cwd=tmp_path)
    assert ended.returncode == 1
    assert re.fullmatch(r"Error: Cannot listen on 127.0.0.1, port \d+ \(.*\): choose another .*\n", ended.stderr)
