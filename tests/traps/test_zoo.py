import random
import socket

from tests.server import Site
from tests.traps.zoo import EXHIBITS, WORDS, article, layout, link, prose, tally, zoo

BUDGET = 300  # requests that one endless trap may cost


def test_the_zoo_gives_up_every_planted_page_to_many_requests_at_a_time_and_each_trap_keeps_its_budget(crawl):
    names = [name for name in EXHIBITS if name != "news"]  # which is large, and no trap
    with Site(zoo(names)) as site:
        assert crawl(site.url(), delay=0, per_host=8, max_pages=9000, order="fast").result.progress.state == "finished"
    tallies = {name: tally(site.paths, name) for name in names}
    assert {name: missing for name, (missing, _) in tallies.items() if missing} == {}
    assert {name: cost for name, (_, cost) in tallies.items() if cost > BUDGET} == {}


def test_one_site_gives_one_crawl_whatever_the_delay_and_its_speed(crawl, tmp_path, threads):
    chance, serve = random.Random(1), zoo(["wiki", "shop", "lost", "diary"])
    with Site(lambda handler: handler.pause(chance.random() ** 8 / 50) or serve(handler)) as site:
        first, second = (
            crawl(site.url(), state=tmp_path / str(delay), delay=delay, max_pages=1000, order="fast").paths
            for delay in (0, 0.001)
        )
    assert first == second
    assert 100 < len(first) < 1000


def test_endless_subdomains_end_and_real_ones_are_crawled(crawl, monkeypatch, threads):
    def route(handler):
        host, port = handler.headers["Host"].split(":")
        label = host.split(".")[0]
        if handler.path != "/":
            return None
        if label == "zoo":
            return article("home", [link(f"http://{each}.zoo.test:{port}/") for each in ["n1", *WORDS[:30]]])
        if label in WORDS:
            return article(label)
        onward = [link(f"http://n{2 * int(label[1:]) + side}.zoo.test:{port}/") for side in (0, 1)]
        return layout(f"Welcome to {label}", "<p>This site is under construction.</p>", onward)

    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest, **more: look_up("127.0.0.1", *rest, **more))
    with Site(route) as site:
        crawled = crawl(f"http://zoo.test:{site.port}/", delay=0, max_pages=500, order="fast")
    hosts = [arrival.headers["Host"].split(".")[0] for arrival in site.arrivals]
    assert crawled.result.progress.state == "finished"
    assert set(WORDS[:30]) <= set(hosts)
    assert sum(host not in (*WORDS[:30], "zoo") for host in hosts) <= BUDGET


def test_a_maze_of_new_text_is_bounded_by_the_host_limit_and_pointed_out(crawl):
    def route(handler):
        if handler.path == "/robots.txt":
            return None
        number = int(handler.path.rpartition("/")[2] or 0)
        return layout("Maze", prose(number), [link(f"/maze/{3 * number + n}") for n in (1, 2, 3)])

    with Site(route) as site:
        crawled = crawl(site.url(), delay=0, max_pages_per_host=150)
    assert len({*site.paths}) == 151  # with robots.txt
    assert len(site.paths) <= 155  # four pages are asked for again
    large = crawled.report.partition("Suspiciously large families")[2].partition("How this crawl")[0]
    assert f"149  URLs like 127.0.0.1:{site.port}/maze/<n>" in large
