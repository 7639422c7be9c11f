"""The OpenAPI description of the JSON API."""

from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from clew.models import Fate, Kind, LinkKind
from clew.reports.answers import Best, TrapGroup
from clew.reports.figures import Figures
from clew.reports.hops import Hop
from clew.store.listings import NO_ANSWER, SORTABLE, STATUS_FILTER, PageRow
from clew.version import VERSION
from clew.web.downloads import NAMES
from clew.web.job import ACTIONS, Counts, Status
from clew.web.orders import DEFAULT_PAGES, EXTENSIBLE, MAX_DELAY, MAX_DEPTH, MAX_URL_LENGTH, RENDERING, Order
from clew.web.questions import DEFAULT_ROWS, MAX_ROWS

MAX_WAIT_SECONDS = 120  # seconds

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_COUNT: Schema = {"type": "integer", "minimum": 0}
_NUMBER: Schema = {"type": "number", "minimum": 0}
_SWITCH: Schema = {"type": "boolean"}
_TALLY: Schema = {"type": "object", "additionalProperties": _COUNT}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _counts(names: str) -> dict[str, Schema]:
    return dict.fromkeys(names.split(), _COUNT)


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _or_null(schema: Schema, description: str = "") -> Schema:
    return {"anyOf": [schema, {"type": "null"}]} | ({"description": description} if description else {})


def _one_of(*values: str) -> Schema:
    return _TEXT | {"enum": list(values)}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _schema_of(hint: Any, **overrides: Schema) -> Schema:
    """The schema of a type annotation, a dataclass or a named tuple. `overrides` are the schemas of some fields."""
    if get_origin(hint) is UnionType:
        return _or_null(_schema_of(get_args(hint)[0]))
    if simple := {str: _TEXT, int: _COUNT, float: _NUMBER, dict[str, int]: _TALLY}.get(hint):
        return simple
    return _object(**{name: overrides.get(name) or _schema_of(each) for name, each in get_type_hints(hint).items()})


_ACTION = _one_of(*ACTIONS, "delete")
_EXTRAS = {
    "check_links": _SWITCH | {"description": "After the pages, check the site's own files, images and scripts."},
    "check_external": _SWITCH | {"description": "Check links to other sites too. It implies `check_links`."},
    "keep": _list(_TEXT) | {"description": "Patterns to fetch though they look like traps, such as a trap's `keep`."},
}
_JOB = {
    "id": _TEXT,
    "url": _TEXT,
    "pages": _or_null(_COUNT, "The most pages asked for."),
    "depth": _or_null(_COUNT),
    "render": _one_of(*RENDERING),
    "delay": _NUMBER,
    **_EXTRAS,
    "created": _TEXT | {"format": "date-time"},
    "state": _one_of(*Status),
    "pending": _or_null(_ACTION, "The action that the crawl has not yet carried out."),
    "reason": _or_null(_TEXT, "Why it failed, ended early or found few pages, as a sentence."),
    "partial": _SWITCH | {"description": "It has pages, but was stopped early or has not come to its end."},
    "waiting": _or_null(_TEXT, "What a running crawl is waiting for, as a sentence."),
    "progress": _schema_of(Counts),
    "actions": _list(_ACTION) | {"description": "What can be done to it now."},
}
_WHEN = "As in the JSON report. Null while the job is queued or running, has no pages, or its report is not ready."
_SCHEMAS = {
    "Error": _object(
        error=_object(status=_COUNT, message=_TEXT, fields={"type": "object", "additionalProperties": _TEXT})
    ),
    "Job": _object(**_JOB),
    "JobWithResults": _object(
        **_JOB,
        caveats=_or_null(_list(_TEXT), _WHEN),
        answers=_or_null(_named("Answers"), _WHEN),
        figures=_or_null(_named("Figures"), _WHEN),
    ),
    "Answers": _object(
        **_counts("unique_pages pages_in_traps downloaded"),
        **dict.fromkeys(("subdomains", "kinds", "large_families"), _TALLY),
        **dict.fromkeys(
            ("most_out_links", "most_links", "longest_page", "longest_of_any_kind"), _schema_of(Best | None)
        ),
        **dict.fromkeys(
            ("top_words", "top_own_words"),
            _list(_object(word=_TEXT, **_counts("count pages"), source=_or_null(_object(folder=_TEXT, share=_NUMBER)))),
        ),
        traps=_list(_schema_of(TrapGroup)),
        other_urls=_list(_object(fate=_one_of(*Fate), rule=_or_null(_TEXT), count=_COUNT)),
    ),
    "Figures": _schema_of(Figures),
    "Page": _schema_of(
        PageRow,
        kind=_or_null(_one_of(*Kind)),
        status=_or_null(_COUNT, "Null, like the kind and the measures, for a page that gave no usable answer."),
        reason=_or_null(_TEXT, "Why it gave none."),
        size=_or_null(_COUNT, "Bytes."),
        load_time=_or_null(_NUMBER, "Seconds."),
        parse_time=_or_null(_NUMBER, "Seconds."),
    ),
    "Link": _object(
        kind=_one_of(*(kind.name.lower() for kind in LinkKind)), **_schema_of(Hop, fate=_one_of(*Fate))["properties"]
    ),
    "Explanation": _object(
        url=_TEXT,
        fate=_or_null(_one_of(*Fate), "Null for a URL that the crawl never saw."),
        rule=_or_null(_TEXT),
        family=_or_null(_TEXT),
        details=_list(_TEXT),
        chain=_list(_TEXT) | {"description": "From where the crawl started to the URL itself."},
        keep=_or_null(_TEXT, "For a trap, the pattern that fetches it anyway."),
        fetchable=_SWITCH | {"description": "Whether a POST to the job's pages can fetch it."},
        page=_or_null(_named("Page")),
        links_in=_object(total=_COUNT, urls=_list(_TEXT)),
        links_out=_object(total=_COUNT, links=_list(_named("Link"))),
        **_counts("limit offset"),
    ),
}


def _query(name: str, schema: Schema, description: str) -> Schema:
    return {"name": name, "in": "query", "schema": schema, "description": description}


def _in_path(name: str, schema: Schema) -> Schema:
    return {"name": name, "in": "path", "required": True, "schema": schema}


def _json(description: str, schema: Schema) -> Schema:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _operation(name: str, summary: str, parameters: list[Schema], answers: dict[int, Schema]) -> Schema:
    responses = {str(status): answer for status, answer in answers.items()}
    responses["default"] = _json("An error. `fields` has a message for each input that is wrong.", _named("Error"))
    return {"operationId": name, "summary": summary, "parameters": parameters, "responses": responses}


def description(max_pages: int) -> Schema:
    id = _in_path("id", _TEXT)
    wait = _query(
        "wait",
        _NUMBER | {"maximum": MAX_WAIT_SECONDS},
        "Wait up to this many seconds for the job to stop running, and for its figures.",
    )
    paging = [
        _query(
            "limit",
            _COUNT | {"minimum": 1, "maximum": MAX_ROWS, "default": DEFAULT_ROWS},
            "The maximum number of items.",
        ),
        _query("offset", _COUNT, "The number of items to skip."),
    ]
    order: Schema = {
        "type": "object",
        "required": ["url"],
        "additionalProperties": False,
        "properties": {
            "url": _TEXT | {"maxLength": MAX_URL_LENGTH},
            "pages": _COUNT | {"minimum": 1, "maximum": max_pages, "default": min(DEFAULT_PAGES, max_pages)},
            "depth": _or_null(_COUNT | {"maximum": MAX_DEPTH}),
            "render": _one_of(*RENDERING) | {"default": Order.render},
            "delay": _NUMBER | {"maximum": MAX_DELAY, "default": Order.delay},
            **{name: schema | {"default": [] if name == "keep" else False} for name, schema in _EXTRAS.items()},
        },
    }
    extension = {
        "type": "object",
        "minProperties": 1,
        "additionalProperties": False,
        "properties": {
            name: {key: value for key, value in order["properties"][name].items() if key != "default"}
            for name in EXTENSIBLE
        },
    }
    job, new = (_json(text, _named("JobWithResults")) for text in ("The job.", "The new job."))
    search = [
        _query("q", _TEXT, "Words that must all be in the URL, the title or the status, whatever the case or accents."),
        _query("status", _TEXT | {"pattern": f"^({STATUS_FILTER})$"}, f'Such as 404, 4xx or "{NO_ANSWER}".'),
        _query("sort", _one_of(*(sign + name for name in SORTABLE for sign in ("", "-"))), '"-" descends.'),
    ]
    table = _json("One page of results.", _object(**_counts("total limit offset"), pages=_list(_named("Page"))))
    hit = _object(url=_TEXT, title=_TEXT, snippet=_TEXT, score={"type": "number"})
    hits = _object(**_counts("total searched limit offset"), hits=_list(hit))
    subject = [
        _query("url", _TEXT, "Any URL, or a path on the site."),
        _query("id", _COUNT, "In place of `url`, the id of a page."),
    ]
    paths = {
        "/openapi.json": {
            "get": _operation("describe", "This description", [], {200: _json("OK.", {"type": "object"})})
        },
        "/jobs": {
            "get": _operation(
                "listJobs", "List the jobs", [], {200: _json("The newest first.", _object(jobs=_list(_named("Job"))))}
            ),
            "post": _operation("startJob", "Start a crawl", [wait], {201: new})
            | {"requestBody": {"required": True, **_json("What to crawl.", order)}},
        },
        "/jobs/{id}": {
            "get": _operation("getJob", "Get a job's progress and figures", [id, wait], {200: job}),
            "patch": _operation("extendJob", "Extend an inactive job, to crawl or check more", [id, wait], {200: job})
            | {"requestBody": {"required": True, **_json("Higher limits, checks, or patterns to add.", extension)}},
            "delete": _operation("deleteJob", "Delete a job and its results", [id], {204: {"description": "Gone."}}),
        },
        "/jobs/{id}/{action}": {
            "post": _operation(
                "actOnJob",
                "Pause, resume, stop (keep the results), cancel (discard them, or undo an extension), or crawl again",
                [id, _in_path("action", _one_of(*ACTIONS)), wait],
                {200: job, 201: new},
            )
        },
        "/jobs/{id}/pages": {
            "get": _operation("listPages", "List the pages", [id, *search, *paging], {200: table}),
            "post": _operation("fetchPage", "Add one URL to a completed job", [id, wait], {200: job})
            | {"requestBody": {"required": True, **_json("A URL, or a path on the site.", _object(url=_TEXT))}},
        },
        "/jobs/{id}/search": {
            "get": _operation(
                "searchText",
                "Search the pages' own text. The first search waits while an index is built",
                [id, _query("q", _TEXT, 'Words, or a "phrase in quotes".') | {"required": True}, *paging],
                {200: _json("The best first. `searched` is the number of pages that the index covers.", hits)},
            )
        },
        "/jobs/{id}/why": {
            "get": _operation(
                "explain",
                "Explain a URL's fate, with its links in and out",
                [id, *subject, *paging],
                {200: _json("What is known of it.", _named("Explanation"))},
            )
        },
        "/jobs/{id}/files/{name}": {
            "get": _operation(
                "download",
                "Download a report, an export, or the comparison with the previous crawl",
                [id, _in_path("name", _one_of(*NAMES)), _query("table", {"type": "string"}, "The table of records.")],
                {200: {"description": "The file, as the command line writes it.", "content": {"*/*": {}}}},
            )
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Clew", "version": VERSION, "description": "Fields may be added; none changes its meaning."},
        "paths": {f"/api{path}": operations for path, operations in paths.items()},
        "security": [{}, {"token": []}],
        "components": {"schemas": _SCHEMAS, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
