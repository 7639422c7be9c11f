"""The web pages. Each works without JavaScript; the script only refreshes the changed parts of a live page."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, g, redirect, request, send_file
from flask.typing import ResponseReturnValue
from jinja2 import FileSystemLoader
from werkzeug.exceptions import Conflict, NotFound

from clew.models import Kind
from clew.reports import html
from clew.reports.compare import SECTIONS
from clew.reports.findings import LISTS
from clew.store.listings import page_row
from clew.web import orders, questions, results
from clew.web.digests import WAIT_SECONDS, digest
from clew.web.downloads import SUFFIXES
from clew.web.job import ACTIONS, Job, Status
from clew.web.jobs import jobs
from clew.web.orders import DEFAULT_PAGES, EXTENSIBLE, Invalid, form_values, number
from clew.web.wording import without_commands

PAGE_SIZE = 20  # jobs or search results on a page
LIST_PAGE_SIZE = 100
MAX_SHOWN_CHARACTERS = 200_000
QUICK_POLL, SLOW_POLL = 700, 2000  # milliseconds
LONG_WAIT_SECONDS = 1.0  # for the digests that are quick unless the crawl is large

views = Blueprint("views", __name__)


def address(path: str, /, **parameters: Any) -> str:
    """A path with a query, from which empty parameters are left out."""
    return f"{path}?{urlencode({name: value for name, value in parameters.items() if value})}".removesuffix("?")


def _this_page(**changes: Any) -> str:
    """The current page's address, with other parameters."""
    return address(request.path, **request.args.to_dict() | {"done": None, "late": None} | changes)


def _list_page(name: str, of: str = "") -> str:
    return address("list", name=name, of=of)  # relative, because all of a job's views share one folder


# The pages' templates overlay those of the HTML report.
_jinja = html.environment().overlay(loader=FileSystemLoader([Path(__file__).parent / "templates", html.TEMPLATES]))
_filters = {"href": lambda url: address("why", url=url), "list_href": _list_page, "reworded": without_commands}
_jinja.filters = _jinja.filters | _filters


def render(template: str, **context: Any) -> str:
    guarded = jobs.access.guarded
    usual = {"query": request.args, "link": _this_page, "view": template, "live": None, "guarded": guarded}
    return _jinja.get_template(f"{template}.html").render(usual | context, signed_in=guarded and g.get("admitted"))


@views.get("/")
def home() -> ResponseReturnValue:
    typed = orders.typed(request.args)
    try:
        return _home(typed, {}, jobs.latest(jobs.order(form_values(typed))) if typed["url"] else None)
    except Invalid as error:
        return _home(typed, error.problems)


@views.post("/")
def start() -> ResponseReturnValue:
    typed = orders.typed(request.form)
    typed["check_links"] = typed["check_links"] or "true"
    try:
        return _to(jobs.add(form_values(typed), once=True))
    except Invalid as error:
        return _home(typed, error.problems), 400


def _home(typed: Mapping[str, str], problems: Mapping[str, str], latest: Job | None = None) -> str:
    report = _digest(results.report, latest) if latest and not latest.active else None
    pages = min(DEFAULT_PAGES, jobs.max_pages)
    return _page("home", jobs.all(), typed=typed, problems=problems, latest=latest, report=report, default_pages=pages)


@views.post(f"/jobs/<id>/<any({', '.join(ACTIONS)}, delete):action>")
def act(id: str, action: str) -> ResponseReturnValue:
    try:
        job = jobs.act(id, action, once=True)
    except Conflict:  # the job changed state after the button was shown
        job = jobs.get(id)
        return _to(job, late=None if job.has_obeyed(action) else action)
    except NotFound:
        if action != "delete":  # deleting a job that is already gone succeeds
            raise
    return redirect("/?done=deleted", 303) if action == "delete" else _to(job)


@views.post("/jobs/<id>/extend")
def extend(id: str) -> ResponseReturnValue:
    given = {name: value for name, value in form_values(orders.typed(request.form)).items() if name in EXTENSIBLE}
    try:
        return _to(jobs.extend(id, given | {"keep": request.form.getlist("keep")}))
    except Conflict:
        job = jobs.get(id)
        return _to(job, late=None if job.active and job.before else "extend")
    except Invalid as error:
        return report(jobs.get(id), refusal=str(error)), 400


@views.post("/jobs/<job:job>/fetch")
def fetch(job: Job) -> ResponseReturnValue:
    url = request.form.get("url", "")
    with suppress(Conflict, Invalid):  # the job changed state after the button was shown; the view shows the new state
        job = jobs.fetch(job.id, url)
    return redirect(address(f"/jobs/{job.id}/why", url=url, fetched="true" if job.fetch == url else None), 303)


@views.get("/jobs/<job:job>/")
@views.get("/jobs/<job:job>/<any(traps, findings):part>")
def report(job: Job, part: str = "overview", refusal: str | None = None) -> str:
    found = _digest(results.report, job)
    return _job_page("results", job, view=part, report=found, owed=found and results.owes_check(job), refusal=refusal)


@views.get("/jobs/<job:job>/list")
def listing(job: Job) -> str:
    """The whole of a list whose first items another view shows."""
    name, of = request.args.get("name"), request.args.get("of", "")
    if name == "differences" and of in SECTIONS:
        return compare(job, only=of)
    if name not in LISTS:
        raise NotFound("There is no such list.")
    found = _digest(results.listing, job, name, of, LIST_PAGE_SIZE, _offset())
    view = "traps" if name == "traps" else "findings"
    return _job_page("list", job, view=view, stretch=found, of=of, limit=LIST_PAGE_SIZE)


@views.get("/jobs/<job:job>/pages")
def pages(job: Job) -> str:
    return _job_page("pages", job, table=job.has_results and questions.pages(job, request.args))


@views.get("/jobs/<job:job>/search")
def search(job: Job) -> str:
    query = request.args.get("q", "").strip()
    found = query and _digest(results.hits, job, query, PAGE_SIZE, _offset(), seconds=LONG_WAIT_SECONDS)
    return _job_page("search", job, asked=query, found=found)


@views.get("/jobs/<job:job>/why")
def why(job: Job) -> ResponseReturnValue:
    asked = job.has_results and (request.args.get("url") or request.args.get("id"))
    try:
        return _job_page("why", job, found=asked and questions.why(job, request.args), problem=None)
    except Invalid as error:
        return _job_page("why", job, found=None, problem=str(error)), 400


@views.get("/jobs/<crawled:job>/text")
def text(job: Job) -> str:
    with job.opened() as (store, _):
        page = page_row(store, number(request.args, "id", 0, 1, questions.MAX_OFFSET))
    if not page or page.kind == Kind.OTHER:
        raise NotFound("This crawl has no such page of text.")
    found = _digest(results.main_text, job, page.id, seconds=LONG_WAIT_SECONDS)
    return _job_page("text", job, view="why", page=page, found=found, most=MAX_SHOWN_CHARACTERS)


@views.get("/jobs/<job:job>/records")
def records(job: Job) -> str:
    found = _digest(results.record_tables, job, request.args.get("table"), seconds=LONG_WAIT_SECONDS)
    return _job_page("records", job, found=found)


@views.get("/jobs/<job:job>/compare")
def compare(job: Job, only: str | None = None) -> str:
    """`only` names the one section to list in full."""
    previous = jobs.previous(job)
    found = _digest(results.comparison, job, previous) if previous and not job.active else None
    return _job_page("compare", job, previous=previous, comparison=found, only=only, limit=LIST_PAGE_SIZE)


@views.get("/jobs/<job:job>/downloads")
def downloads(job: Job) -> str:
    return _job_page("downloads", job, suffixes=SUFFIXES, previous=jobs.previous(job))


@views.get("/static/report.css")
def report_style() -> ResponseReturnValue:
    return send_file(html.TEMPLATES / "report.css")


def _to(job: Job, late: str | None = None) -> ResponseReturnValue:
    """Go to a job's page. `late` is an action that came too late to be carried out."""
    return redirect(address(f"/jobs/{job.id}/", late=late), 303)


def _digest(compute: Callable[..., object], job: Job, *arguments: object, seconds: float = WAIT_SECONDS) -> object:
    """A digest of a job that has results. If it is not ready, the page that is being rendered polls for it."""
    found = digest(compute, job, *arguments, seconds=seconds) if job.has_results else None
    g.lacks_digest = job.has_results and not found
    return found


def _job_page(template: str, job: Job, **context: Any) -> str:
    share = address("/", **job.order.form_text(jobs.access.guarded)) if job.own else None
    return _page(template, [job], job=job, share=share, **context)


def _page(template: str, shown: list[Job], limit: int = PAGE_SIZE, **context: Any) -> str:
    """Render a page that shows these jobs. It keeps itself up to date for as long as any of them may change."""
    live = None
    if request.method == "GET" and (g.get("lacks_digest") or any(job.active or job.pending for job in shown)):
        live = QUICK_POLL
    elif request.method == "GET" and any(job.state is Status.PAUSED or "resume" in job.actions for job in shown):
        live = SLOW_POLL  # someone else may resume it
    return render(template, jobs=shown, live=live, most_pages=jobs.max_pages, limit=limit, offset=_offset(), **context)


def _offset() -> int:
    return int(number(request.args, "offset", 0, 0, questions.MAX_OFFSET))
