"""The Flask application, with its access checks and error responses, and the server that runs it."""

import logging
import mimetypes
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from flask import Flask, Response, make_response, redirect, request
from flask.typing import ResponseReturnValue
from waitress.server import create_server
from werkzeug.exceptions import Conflict, HTTPException, InternalServerError, MethodNotAllowed
from werkzeug.routing import BaseConverter

from clew.errors import ClewError, UsageError
from clew.web.access import HEADERS
from clew.web.endpoints import MAX_WAITING_REQUESTS, api
from clew.web.job import Job
from clew.web.jobs import Jobs
from clew.web.orders import Invalid
from clew.web.signin import asking_to_sign_in, signin
from clew.web.views import render, views
from clew.web.wording import without_commands

MAX_BODY_BYTES = 65_536
THREADS = MAX_WAITING_REQUESTS + 16


def application(jobs: Jobs) -> Flask:
    class AnyJob(BaseConverter):
        """`<job:job>` in a route gives the Job that has this ID."""

        def to_python(self, value: str) -> Job:
            return jobs.get(value)

    class CrawledJob(BaseConverter):
        """`<crawled:job>` does the same for a route that needs the job's pages."""

        def to_python(self, value: str) -> Job:
            job = jobs.get(value)
            if not job.has_results:
                raise Conflict(f"This crawl is {job.state}, and has no pages{' yet' * job.active}.")
            return job

    mimetypes.add_type("text/javascript", ".js")  # the registry of Windows may say otherwise
    app = Flask(__name__)
    app.extensions["jobs"] = jobs
    app.config |= {"MAX_CONTENT_LENGTH": MAX_BODY_BYTES}
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.url_map.converters |= {"job": AnyJob, "crawled": CrawledJob}
    for blueprint in (views, signin, api):
        app.register_blueprint(blueprint)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    app.register_error_handler(HTTPException, _error)
    app.register_error_handler(ClewError, _error)
    return app


def _error(error: Exception) -> ResponseReturnValue:
    if isinstance(error, UsageError):
        status, message = 400, without_commands(str(error))
    elif isinstance(error, ClewError):
        # The library's messages name paths, which are for the operator alone.
        logging.getLogger("clew").warning("%s", error)
        told = without_commands(str(error))
        status = Conflict.code
        message = "The crawl's files cannot give this now. The server's log says why." if '"' in told else told
    elif isinstance(error, HTTPException) and not isinstance(error, InternalServerError):
        status, message = error.code or 500, str(error.description)
    else:
        status, message = 500, "Something went wrong in the server. Its log says what."
    if request.path.startswith("/api/"):
        fields = error.problems if isinstance(error, Invalid) else {}
        response = make_response({"error": {"status": status, "message": message, "fields": fields}}, status)
    elif status == 405 and request.method == "GET":  # a form's POST URL was reloaded or copied: go to its page
        response = make_response(redirect("./", 303))
    elif status == 401:
        response = make_response(asking_to_sign_in(), status)
    else:
        response = make_response(render("error", status=status, message=message), status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, MethodNotAllowed):
        response.allow.update(error.valid_methods or ())
    return response


def serve(jobs: Jobs, host: str, port: int, say: Callable[[str], None]) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    host = host.strip("[]")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (")[0].lower()
        raise ClewError(f"Cannot listen on {host}, port {port} ({reason}): choose another --port or --host.") from None
    # A request releases the GIL for each row it reads, and waits this long to get it back from a digest thread.
    sys.setswitchinterval(0.0002)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listener, jobs.running(), suppress(KeyboardInterrupt):
        server = create_server(
            application(jobs),
            sockets=[listener],
            threads=THREADS,
            ident="Clew",
            max_request_body_size=16 * MAX_BODY_BYTES,
        )
        say(f"Clew is at http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        if jobs.access.guarded:
            say("It asks for the access token, renders no pages, and keeps crawls from private addresses.")
        say("Press Ctrl-C to stop. Running crawls resume when you next start the server.")
        server.run()
