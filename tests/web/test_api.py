"""Every answer here is also checked against the OpenAPI description."""

import io
import json
import re
import zipfile
from contextlib import contextmanager
from html import unescape
from urllib.parse import urljoin

import pytest
from flask.testing import FlaskClient
from jsonschema import Draft202012Validator

import clew
from clew.models import Fate, Kind, LinkKind
from clew.store.listings import SORTABLE, STATUS_FILTER
from clew.version import VERSION
from clew.web import endpoints, orders, questions
from clew.web.downloads import NAMES
from clew.web.job import ACTIONS, Job, Status
from clew.web.orders import Invalid, Order, number
from tests import running
from tests.builders import build
from tests.server import Reply, Site, page
from tests.web.serving import client, start

ROUTES = {
    "/": page("Harbour office", "/tides", "/fees", "/old", "/gone", "/?action=edit", title="Home"),
    "/tides": page("High water at noon and low water at dusk", "/fees", title="Tide tables"),
    "/fees": page("Mooring costs", title="Fees"),
    "/old": Reply(b"", 301, {"Location": "/tides"}),
}


def closed(schema):
    """The same description, but one that a field it does not name would break."""
    if not isinstance(schema, dict):
        return [closed(each) for each in schema] if isinstance(schema, list) else schema
    inner = {name: closed(value) for name, value in schema.items()}
    return inner | {"additionalProperties": False} if "properties" in schema else inner


def resolved(part, whole):
    """A part of the description, with each reference replaced by what it points to."""
    if not isinstance(part, dict):
        return [resolved(each, whole) for each in part] if isinstance(part, list) else part
    inner = {name: resolved(value, whole) for name, value in part.items()}
    if reference := inner.pop("$ref", None):
        _, _, section, name = reference.split("/")
        return resolved(whole["components"][section][name], whole) | inner
    return inner


def description(web):
    whole = web.get("/api/openapi.json").json
    return resolved(whole, whole)


@contextmanager
def checked_client(*args, **options):
    with client(*args, **options) as web:
        described = closed(description(web))

        def open(*args, **options):
            answer = FlaskClient.open(web, *args, **options | {"buffered": True})
            request, responses = answer.request, None
            for path, operations in described["paths"].items():
                if re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), request.path) and request.method.lower() in operations:
                    operation = operations[request.method.lower()]
                    responses = operation["responses"]
                    assert set(request.args) <= {each["name"] for each in operation["parameters"]}
            if request.path.startswith("/api/"):
                if answer.status_code >= 400:
                    schema = {"$ref": "#/components/schemas/Error"}
                else:
                    content = responses[str(answer.status_code)].get("content", {})
                    schema = content.get("application/json", {}).get("schema")
                if schema:
                    Draft202012Validator(schema | {"components": described["components"]}).validate(answer.json)
            return answer

        web.open = open
        yield web


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    root = tmp_path_factory.mktemp("jobs")
    with Site(dict(ROUTES)) as site, checked_client(root) as web:
        job = start(web, site.url(), wait=120, pages=6)
        yield web, site, job, root / job["id"]


@pytest.fixture
def web(crawled):
    return crawled[0]


def test_the_description_has_exactly_the_routes(web):
    described = web.get("/api/openapi.json").json
    routes = {
        (re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", rule.rule).replace("{job}", "{id}"), method.lower())
        for rule in web.application.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith("/api/")
    }
    assert {(path, method) for path, operations in described["paths"].items() for method in operations} == routes
    for schema in described["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)


def test_the_description_has_the_servers_choices_and_limits(web):
    described = description(web)
    schemas = described["components"]["schemas"]
    order, extension, job, page, link, explanation = (
        schemas[name]["properties"] for name in ("Order", "Extension", "Job", "Page", "Link", "Explanation")
    )
    operations = [each for path in described["paths"].values() for each in path.values()]
    given = {parameter["name"]: parameter["schema"] for each in operations for parameter in each["parameters"]}

    assert described["info"]["version"] == VERSION
    assert (tuple(order), tuple(extension)) == (orders.FIELDS, orders.EXTENSIBLE)
    defaults = {name: each["default"] for name, each in order.items() if "default" in each}
    assert Order("", **defaults) == Order("", orders.DEFAULT_PAGES, keep=[])
    for fields in (order, extension):
        assert (fields["pages"]["maximum"], fields["depth"]["maximum"]) == (500, orders.MAX_DEPTH)
    assert (order["url"]["maxLength"], order["delay"]["maximum"]) == (orders.MAX_URL_LENGTH, orders.MAX_DELAY)
    assert order["render"]["enum"] == job["render"]["enum"] == list(orders.RENDERING)
    assert (job["state"]["enum"], job["actions"]["items"]["enum"]) == (list(Status), [*ACTIONS, "delete"])
    assert link["fate"]["enum"] == explanation["fate"]["anyOf"][0]["enum"] == list(Fate)
    assert page["kind"]["anyOf"][0]["enum"] == list(Kind)
    assert link["kind"]["enum"] == [kind.name.lower() for kind in LinkKind]
    assert (given["action"]["enum"], set(given["name"]["enum"])) == (list(ACTIONS), set(NAMES))
    assert (given["sort"]["enum"][::2], given["status"]["pattern"]) == (list(SORTABLE), f"^({STATUS_FILTER})$")
    assert (given["limit"]["default"], given["limit"]["maximum"]) == (questions.DEFAULT_ROWS, questions.MAX_ROWS)
    assert given["wait"]["maximum"] == endpoints.MAX_WAIT_SECONDS


def test_one_request_crawls_and_gives_the_figures_of_the_report(crawled):
    web, _, job, state = crawled
    report = clew.summary(state)
    assert (job["state"], job["progress"]) == ("completed", {"pages": 3, "queued": 0, "traps": 1, "failed": 0})
    assert (job["answers"], job["figures"]) == (report["answers"], report["figures"])
    assert job["figures"]["fetches"] == {"attempted": 5, "succeeded": 3, "redirected": 1, "failed": 1}
    assert web.get("/api/jobs").json["jobs"][-1]["id"] == job["id"]


def test_pages_are_searched_sorted_and_paged(crawled):
    web, _, job, _ = crawled

    def titles(query):
        table = web.get(f"/api/jobs/{job['id']}/pages?{query}").json
        return table["total"], [row["title"] for row in table["pages"]]

    assert titles("") == (4, ["Home", "Tide tables", "Fees", ""])
    assert titles("q=TABLES+tide") == (1, ["Tide tables"])
    assert titles("sort=-title&limit=2&offset=1") == (4, ["Home", "Fees"])
    assert titles("q=%25") == (0, [])
    assert titles("q=404") == titles("status=404") == titles("status=4xx") == (1, [""])
    assert titles("q=f%C3%89es&status=2xx") == (1, ["Fees"])
    assert titles("sort=-size&limit=1") == (4, ["Home"])


def test_the_pages_text_is_searched(crawled):
    web, site, job, _ = crawled
    found = web.get(f"/api/jobs/{job['id']}/search", query_string={"q": '"LOW water"'}).json
    assert (found["total"], found["searched"], found["hits"][0]["url"]) == (1, 3, site.url("/tides"))


def test_why_gives_a_fate_with_the_links_in_and_out(crawled):
    web, site, job, _ = crawled

    def why(**query):
        return web.get(f"/api/jobs/{job['id']}/why", query_string=query).json

    tides = why(url=site.url("/tides"))
    assert (tides["fate"], tides["chain"]) == ("downloaded", [site.url(), site.url("/tides")])
    assert tides["links_in"] == {"total": 1, "urls": [site.url()]}
    assert [(link["url"], link["status"]) for link in tides["links_out"]["links"]] == [(site.url("/fees"), 200)]
    assert why(id=tides["page"]["id"]) == tides
    assert why(url=site.url("/fees"), limit=1, offset=1)["links_in"] == {"total": 2, "urls": [site.url("/tides")]}
    assert (why(url=site.url("/?action=edit"))["rule"], why(url=site.url("/never"))["fate"]) == ("action", None)
    assert why(url=site.url("/?action=edit"))["keep"] == site.url("/?action=edit").removeprefix("http://")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((text, "/tides") for text in ("/tides", "tides", "./tides#top", "HOST/tides", "//HOST/tides")),
        ("new.php?a=b", "/new.php?a=b"),
        ("docs/new", "/docs/new"),
        ("other.example", "http://other.example/"),
        ("other.example/a.html", "http://other.example/a.html"),
        ("mailto:a@b.example", "mailto:a@b.example"),
    ],
)
def test_why_reads_text_that_names_no_host_as_a_link_on_the_site(crawled, typed, meant):
    web, site, job, _ = crawled
    query = {"url": typed.replace("HOST", site.origin.removeprefix("http://"))}
    assert web.get(f"/api/jobs/{job['id']}/why", query_string=query).json["url"] == urljoin(site.url(), meant)


def test_crawling_again_makes_a_new_job_that_is_compared_with_the_old_and_has_every_file(crawled):
    web, site, job, state = crawled
    assert web.get(f"/api/jobs/{job['id']}/files/comparison.json").status_code == 409
    del site.routes["/fees"]
    answer = web.post(f"/api/jobs/{job['id']}/again?wait=120")
    again = state.parent / answer.json["id"]
    files = {name: web.get(f"{answer.location}/files/{name}") for name in NAMES}
    assert {(each.status_code, each.headers["Content-Disposition"][:11]) for each in files.values()} == {
        (200, "attachment;")
    }
    assert [item["url"] for item in files["comparison.json"].json["gone"]] == [site.url("/fees")]
    assert files["report.txt"].data == (again / "analytics.txt").read_bytes()
    assert [json.loads(line) for line in files["links.jsonl"].text.splitlines()] == list(clew.export("links", again))
    assert files["words.csv"].text.splitlines()[:2] == ["\ufeffword,count", "water,2"]
    assert files["archive.warc.gz"].data[:2] == b"\x1f\x8b"
    for name in ("corpus.zip", "markdown.zip"):
        with zipfile.ZipFile(io.BytesIO(files[name].data)) as packed:
            assert any(b"High water" in packed.read(each) for each in packed.namelist())


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("url", [None, "", 7, "not a url", "/etc/passwd", "../corpus", "file:///etc/passwd", "--restart", "\ud800"]),
        ("url", ["C:\\corpus", "http://user:secret@127.0.0.1/", "http://127.0.0.1/" + "x" * 2000, ["a"]]),
        ("pages", [0, -1, 501, 1.5, True, "six", "²", 10**30, [1]]),
        ("depth", [-1, 101, "--restart"]),
        ("delay", [-1, 61, "nan", float("nan"), float("inf"), "host=1"]),
        ("render", ["yes", ["auto"], {}]),
        ("check_links", ["true", 1, []]),
        ("check_external", ["yes", 0]),
        ("keep", ["/a", [1], ["a b"], ["/\0"], [""], ["/" + "x" * 20_000]]),
        ("state", ["/tmp"]),
    ],
)
def test_a_bad_field_is_named_and_starts_nothing(crawled, field, values):
    web, site, _, _ = crawled
    before = web.get("/api/jobs").json
    for value in values:
        error = web.post("/api/jobs", json={"url": site.url(), field: value}).json["error"]
        assert (error["status"], list(error["fields"])) == (400, [field]), value
        assert "--header" not in error["message"] and "secret" not in error["message"]
    assert web.get("/api/jobs").json == before


def test_a_decimal_is_read_in_one_pass():
    def delay(text):
        return number({"delay": text}, "delay", None, 0, 60, whole=False)

    assert [delay(text) for text in ("2", "2.5", ".5", "0,5", "1e-05", "")] == [2, 2.5, 0.5, 0.5, 0.00001, None]
    for text in ("2.", "1.2.3", "1,2.3", "1e999", "1" * 1_000_000 + "x"):  # the last stalls a reader that is not linear
        with pytest.raises(Invalid, match="Delay must be a number from 0 to 60"):
            delay(text)


def test_thousands_may_be_grouped_in_any_countrys_way():
    def pages(text):
        return number({"pages": text}, "pages", None, 1, 10**7)

    assert {pages(text) for text in ("10000", "10,000", "10.000", "10 000", "10\u202f000", "10'000")} == {10_000}
    for text in ("1,5", "10,00", "0.500", "1,000.000", ",100", "1e3"):
        with pytest.raises(Invalid, match="whole number"):
            pages(text)


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "/api/jobs", "[]", 400),
        ("POST", "/api/jobs", "{", 400),
        pytest.param("POST", "/api/jobs", "[" * 50_000, 400, id="nested"),
        pytest.param("POST", "/api/jobs", " " * 100_000, 413, id="long"),
        ("POST", "/api/jobs", None, 415),
        ("PUT", "/api/jobs", None, 405),
        ("GET", "/api/nowhere", None, 404),
        ("GET", "/api/jobs/..", None, 404),
        ("GET", "/api/jobs/ID?wait=121", None, 400),
        ("POST", "/api/jobs/ID/pause", None, 409),
        ("GET", "/api/jobs/ID/pages?sort=--url", None, 400),
        ("GET", "/api/jobs/ID/pages?offset=99999999999999999999", None, 400),
        ("GET", "/api/jobs/ID/pages?status=4", None, 400),
        ("PATCH", "/api/jobs/ID", "{}", 400),
        ("PATCH", "/api/jobs/ID", '{"pages": 5}', 400),
        ("PATCH", "/api/jobs/ID", '{"pages": 501}', 400),
        ("PATCH", "/api/jobs/ID", '{"depth": 3}', 400),
        ("PATCH", "/api/jobs/ID", '{"url": "http://127.0.0.1/"}', 400),
        ("GET", "/api/jobs/ID/search?q=+", None, 400),
        ("GET", "/api/jobs/ID/why", None, 400),
        ("GET", "/api/jobs/ID/why?url=%00+%ff", None, 400),
        ("GET", "/api/jobs/ID/why?id=999", None, 404),
        ("GET", "/api/jobs/ID/files/crawl.sqlite3", None, 404),
        ("GET", "/api/jobs/ID/files/..%2Fjob.json", None, 404),
    ],
)
def test_errors_have_one_shape(crawled, method, path, body, status):
    web, _, job, _ = crawled
    answer = web.open(path.replace("ID", job["id"]), method=method, data=body, content_type=body and "application/json")
    assert answer.status_code == answer.json["error"]["status"] == status


def test_a_shared_link_shows_the_latest_such_crawl_and_a_field_left_out_means_its_default(tmp_path):
    url = "http://127.0.0.1:1/"
    orders = [Order(url, 20, check_links=True), Order(url, 20, delay=1e-05), Order(url, 20, depth=0), Order(url, 6)]
    for age, order in enumerate(orders):
        (tmp_path / str(age)).mkdir()
        Job(tmp_path / str(age), str(age), order, age, Status.FAILED).save()
    with client(tmp_path) as web:

        def latest(link):
            found = re.search(r'id="latest".*?/jobs/(\w+)/', web.get(link).text, re.S)
            return found and found[1]

        links = [unescape(re.search(r'"(\S+)">Link to share', web.get(f"/jobs/{id}/").text)[1]) for id in "0123"]
        assert list(map(latest, links)) == list("0123")
        assert [latest(f"/?url=127.0.0.1:1{rest}") for rest in ("", "&pages=6", "&pages=7")] == ["0", "3", None]
        assert latest(f"/?url={url}&pages=6&check_links=true") is None
        assert len(web.get("/api/jobs").json["jobs"]) == len(orders)


def test_a_corpus_crawl_from_the_command_line_is_followed_but_never_changed(tmp_path, crawl, threads):
    home = "http://www.ics.uci.edu/"
    corpus = build("cbor", tmp_path, {home: page("Home", "/a"), f"{home}a": page("More")})
    state = crawl(corpus, max_pages=1).state
    with checked_client(tmp_path / "jobs", states=[state]) as web:
        (job,) = web.get("/api/jobs").json["jobs"]
        at = f"/jobs/{job['id']}"
        assert (job["url"], job["state"], job["actions"]) == (home, "completed", [])
        assert web.get(f"/api{at}?wait=120").json["figures"]["pages"] == 1
        assert [web.delete(f"/api{at}").status_code, web.post(f"/api{at}/again").status_code] == [409, 409]

        crawl(corpus, restart=True)
        assert web.get(f"/api{at}?wait=120").json["figures"]["pages"] == 2
        comparison = web.get(f"/api{at}/files/comparison.json").json
        assert (comparison["added"], [item["url"] for item in comparison["newly_reached"]]) == ([], [f"{home}a"])
        running.wait_for(lambda: "Pages added" in web.get(f"{at}/compare").text)

        corpus.rename(tmp_path / "moved")
        views = ("", "pages", "traps", "findings", "why?id=1", "why?url=a.example", "compare", "downloads", "records")
        answers = [web.get(f"{at}/{view}") for view in views] + [web.get(f"/api{at}/files/archive.warc.gz")]
        assert [answer.status_code for answer in answers] == [200] * len(views) + [409]
        assert not any(str(tmp_path) in answer.text for answer in answers)


def test_a_job_has_its_caveats_and_its_corpus_names_the_pages_that_it_lacks(tmp_path, crawl, threads):
    with Site({"/": page("Home", "/a", "/a/", "/b"), "/a": page("One"), "/a/": page("Two")}) as site:
        state = crawl(site.url(), delay=0, max_pages=3).state
    with checked_client(tmp_path / "jobs", states=[state]) as web:
        at = f"/api/jobs/{web.get('/api/jobs').json['jobs'][0]['id']}"
        assert web.get(f"{at}?wait=120").json["caveats"] == ["This crawl stopped at a limit, with 1 URL still queued."]
        (tmp_path / "corpus.zip").write_bytes(web.get(f"{at}/files/corpus.zip").data)
    with zipfile.ZipFile(tmp_path / "corpus.zip") as corpus:
        assert corpus.read("corpus/left-out.txt").decode().startswith(site.url("/a/ "))
    assert crawl(tmp_path / "corpus.zip", state=tmp_path / "frozen").paths == ["/", "/a"]


def test_a_job_shows_its_audit_with_the_whole_of_each_list_and_gives_a_sitemap(tmp_path, crawl, threads):
    with Site({"/": page("Home", "/photo"), "/photo": page("A picture") + "<img src=/a.png>"}) as site:
        state = crawl(site.url(), delay=0).state
    with checked_client(tmp_path / "jobs", states=[state]) as web:
        at = f"/jobs/{web.get('/api/jobs').json['jobs'][0]['id']}"
        running.wait_for(lambda: "no alt attribute" in web.get(f"{at}/findings").text)
        running.wait_for(lambda: site.url("/photo") in web.get(f"{at}/list?name=audit&of=missing-alt").text)
        assert f"<loc>{site.url('/photo')}</loc>" in web.get(f"/api{at}/files/sitemap.xml").text
