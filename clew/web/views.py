"""The pages. Each works with no script; the script only fetches a live page again and swaps what has changed."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, redirect, request, send_file
from flask.typing import ResponseReturnValue
from jinja2 import Environment, FileSystemLoader
from werkzeug.exceptions import Conflict

from clew.reports import html
from clew.web import questions
from clew.web.access import COOKIE
from clew.web.downloads import SUFFIXES
from clew.web.job import ACTIONS, Job, Status
from clew.web.orders import DEFAULT_PAGES, FIELDS, MAX_DELAY, MAX_DEPTH, Invalid, Order, number
from clew.web.service import service

LISTED = 20  # jobs on a page

views = Blueprint("views", __name__)


@cache
def environment() -> Environment:
    jinja = html.environment().overlay(loader=FileSystemLoader([Path(__file__).parent / "templates", html.TEMPLATES]))
    # A crawled URL leads to its own view, which lies beside every other view of its job.
    jinja.filters = jinja.filters | {"href": lambda url: "why?" + urlencode({"url": url})}
    return jinja


def render(template: str, **context: Any) -> str:
    def link(**changes: Any) -> str:
        """This page, with other parameters."""
        return f"{request.path}?{urlencode({k: v for k, v in (request.args.to_dict() | changes).items() if v})}"

    page = environment().get_template(f"{template}.html")
    return page.render({"query": request.args, "link": link, "view": template, "live": False} | context)


@views.get("/")
def home() -> ResponseReturnValue:
    typed = {name: request.args.get(name, "") for name in FIELDS}
    problems, latest = {}, None
    if typed["url"]:
        try:
            wanted = service().order(typed)
        except Invalid as error:
            problems = error.problems
        else:
            given = [name for name in FIELDS if typed[name]]
            alike = [
                job
                for job in service().jobs.all()
                if all(getattr(job.order, name) == getattr(wanted, name) for name in given)
                and job.state is not Status.CANCELLED
            ]
            latest = next(iter(alike), None)
    return _home(typed, problems, latest)


@views.post("/")
def start() -> ResponseReturnValue:
    typed = {name: request.form.get(name, "") for name in FIELDS}
    try:
        return _to(service().jobs.add(service().order(typed)))
    except Invalid as error:
        return _home(typed, error.problems, None), 400


def _home(typed: Mapping[str, str], problems: Mapping[str, str], latest: Job | None) -> str:
    jobs, offset = service().jobs.all(), number(request.args, "offset", 0, 0, questions.MAX_OFFSET)
    most = {"pages": service().max_pages, "depth": MAX_DEPTH, "delay": MAX_DELAY}
    summed_up = latest is not None and latest.has_results and not latest.active
    report = service().digests.report(latest) if latest and summed_up else None
    return render(
        "home", typed=typed, problems=problems, latest=latest, report=report, jobs=jobs[offset : offset + LISTED],
        total=len(jobs), offset=offset, limit=LISTED, most=most, default_pages=min(DEFAULT_PAGES, most["pages"]),
        guarded=service().access.guarded,
        live=request.method == "GET" and (any(job.active for job in jobs) or (summed_up and not report)),
    )  # fmt: skip


@views.post(f"/jobs/<id>/<any({', '.join(ACTIONS)}, delete):action>")
def act(id: str, action: str) -> ResponseReturnValue:
    with suppress(Conflict):  # the crawl moved on while its button was showing, as its page will now say
        job = service().act(id, action)
        return redirect("/", 303) if action == "delete" else _to(job)
    return _to(service().jobs.get(id))


def _to(job: Job) -> ResponseReturnValue:
    return redirect(f"/jobs/{job.id}/", 303)


def _of_job(template: str, job: Job, working: bool = False, **context: Any) -> str:
    """One of a job's views. `working` keeps it live while a digest is being made."""
    usual = asdict(Order("", None, render="never" if service().access.guarded else Order.render))
    share = urlencode({name: value for name, value in asdict(job.order).items() if job.own and value != usual[name]})
    return render(template, job=job, share=share, live=job.active or bool(job.pending) or working, **context)


@views.get("/jobs/<id>/", defaults={"part": "overview"})
@views.get("/jobs/<id>/<any(traps, findings):part>")
def report(id: str, part: str) -> ResponseReturnValue:
    job = service().jobs.get(id)
    found = service().digests.report(job) if job.has_results else None
    return _of_job("results", job, job.has_results and not found, view=part, report=found)


@views.get("/jobs/<id>/pages")
def pages(id: str) -> ResponseReturnValue:
    job = service().jobs.get(id)
    return _of_job("pages", job, table=questions.pages(job, request.args) if job.has_results else None)


@views.get("/jobs/<id>/why")
def why(id: str) -> ResponseReturnValue:
    job, found = service().jobs.get(id), None
    if job.has_results and (request.args.get("url") or request.args.get("id")):
        try:
            found = questions.why(job, request.args)
        except Invalid as error:
            return _of_job("why", job, found=None, problem=str(error)), 400
    return _of_job("why", job, found=found, problem=None)


@views.get("/jobs/<id>/compare")
def compare(id: str) -> ResponseReturnValue:
    job = service().jobs.get(id)
    previous = service().jobs.previous(job)
    ready = previous is not None and job.has_results and not job.active
    found = service().digests.comparison(previous, job) if previous and ready else None
    return _of_job("compare", job, ready and not found, previous=previous, comparison=found)


@views.get("/jobs/<id>/downloads")
def downloads(id: str) -> ResponseReturnValue:
    job = service().jobs.get(id)
    return _of_job("downloads", job, suffixes=SUFFIXES, previous=service().jobs.previous(job))


@views.post("/login")
def login() -> ResponseReturnValue:
    access, target = service().access, request.form.get("next", "")
    if not re.fullmatch(r"/(?![/\\])[!-~]*", target):  # never to another site
        target = "/"
    if not access.is_token(request.form.get("token", "")):
        return render("login", next=target, problem="That is not this server's token."), 403
    response = redirect(target, 303)
    secure = request.headers.get("Origin", "").startswith("https://")
    response.set_cookie(COOKIE, access.cookie, httponly=True, samesite="Lax", secure=secure)
    return response


@views.get("/static/report.css")
def report_style() -> ResponseReturnValue:
    return send_file(html.TEMPLATES / "report.css")
