"""Real web applications with known content, whose answers are cached on disk.

with APPLICATIONS["wordpress"].open(folder) as site:
    status, headers, body = site.answer(site.seed)
"""

from benchmarks.applications import dokuwiki, fossil, machina, mediawiki, oscar, sphinx, wordpress
from benchmarks.applications.site import Application

APPLICATIONS: dict[str, Application] = {
    module.APPLICATION.name: module.APPLICATION
    for module in (wordpress, mediawiki, fossil, dokuwiki, oscar, machina, sphinx)
}
