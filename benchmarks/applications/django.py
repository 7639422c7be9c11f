"""What the Django applications share: a one-file project, a script that fills it, and Django's own server."""

import json
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.applications.processes import run, server
from benchmarks.applications.site import RealPages

PACKAGES = ("Django==5.2.*", "django-haystack==3.4.0", "Whoosh==2.7.4")
VARIABLES = {"DJANGO_SETTINGS_MODULE": "settings"}
SETTINGS = """
SECRET_KEY = "only-on-loopback"
ALLOWED_HOSTS = [".example"]
ROOT_URLCONF = "urls"
STATIC_URL = "/static/"
TIME_ZONE = "UTC"
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.sqlite"}}
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.whoosh_backend.WhooshEngine", "PATH": "index"}}
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
PROCESSORS = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True, "DIRS": [],
              "OPTIONS": {"context_processors": PROCESSORS}}]
"""
BEFORE = """
import json, sys, django
django.setup()
from django.db import transaction
transaction.set_autocommit(False)
content, pages = json.load(sys.stdin), []
"""
AFTER = """
transaction.commit()
json.dump([[path[1:] for path in paths] for paths in pages], sys.stdout)
"""


def install_project(home: Path, settings: str, urls: str, fill: str, content: object) -> RealPages:
    """The script `fill` stores `content` in the database, and adds the paths of each real page to `pages`."""
    (home / "settings.py").write_text(SETTINGS + settings)
    (home / "urls.py").write_text(urls)
    python = home / "venv/bin/python"
    run([python, "-m", "django", "migrate"], home, **VARIABLES)
    pages: RealPages = json.loads(run([python, "-c", BEFORE + fill + AFTER], home, json.dumps(content), **VARIABLES))
    run([python, "-m", "django", "rebuild_index", "--noinput"], home, **VARIABLES)
    return pages


def serve(home: Path, port: int) -> AbstractContextManager[None]:
    command = ["-m", "django", "runserver", f"127.0.0.1:{port}", "--noreload", "--insecure"]
    return server([home / "venv/bin/python", *command], home, port, **VARIABLES)
