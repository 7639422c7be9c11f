"""Real web applications with known content, whose answers are cached on disk.

with APPLICATIONS["wordpress"].open(folder) as site:
    status, headers, body = site.answer(site.seed)
"""

from benchmarks.applications import (
    cgit,
    datasette,
    dokuwiki,
    fossil,
    machina,
    mediawiki,
    oscar,
    sphinx,
    trac,
    wordpress,
)
from benchmarks.applications.site import Application

_MODULES = (wordpress, mediawiki, fossil, dokuwiki, oscar, machina, sphinx, trac, datasette, cgit)
APPLICATIONS: dict[str, Application] = {module.APPLICATION.name: module.APPLICATION for module in _MODULES}
