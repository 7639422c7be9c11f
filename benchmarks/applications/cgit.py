"""cgit, with the robots.txt that it ships: a Git repository of 70 commits and 40 files.

By default cgit marks every page nofollow, which would leave nothing to crawl, so that is turned off.
"""

from contextlib import AbstractContextManager
from pathlib import Path
from posixpath import commonpath, dirname

from benchmarks.applications.content import Writer
from benchmarks.applications.history import history
from benchmarks.applications.processes import run, server
from benchmarks.applications.site import Application, RealPages

SETTINGS = """
virtual-root=/
robots=index, follow
enable-blame=1
snapshots=tar.gz zip
max-stats=year
repo.url=handbook
repo.path={home}/handbook.git
"""
LIGHTTPD = """
server.modules = ("mod_alias", "mod_setenv", "mod_cgi")
server.bind = "127.0.0.1"
server.port = env.PORT
server.document-root = "/usr/share/cgit"
$HTTP["url"] !~ "^/(robots.txt|favicon.ico|cgit.css|cgit.png)$" {
    alias.url = ("" => "/usr/lib/cgit/cgit.cgi")
    cgi.assign = (".cgi" => "")
    setenv.set-environment = ("CGIT_CONFIG" => var.CWD + "/cgitrc")
}
"""


def install(home: Path) -> RealPages:
    stream, names = history(Writer("cgit"), commits=70, files=40)
    run(["git", "init", "--bare", "--initial-branch=master", "handbook.git"], home)
    git = ["git", "--git-dir=handbook.git"]
    run([*git, "fast-import"], home, stream)
    (home / "cgitrc").write_text(SETTINGS.format(home=home))
    (home / "lighttpd.conf").write_text(LIGHTTPD)

    commits = run([*git, "rev-list", "master"], home).split()  # the newest first
    tags = {tag: run([*git, "rev-list", "-1", tag], home).strip() for tag in run([*git, "tag"], home).split()}

    def queries(commit: str) -> list[str]:
        found = [f"?id={commit}", *(f"?h={tag}&id={commit}" for tag in tags)]
        found += [f"?h={tag}" for tag in tags if tags[tag] == commit]
        return ["", *found] if commit == commits[0] else found

    pages = []
    for commit in commits:
        # A view that is limited to a path shows the whole commit if every change is under that path.
        common = commonpath(run([*git, "show", "--name-only", "--format=", commit], home).split())
        limits = dict.fromkeys(["", dirname(common), common])
        pages.append([f"handbook/commit/{limit}{query}" for limit in limits for query in queries(commit)])
    for name in names:
        changed = run([*git, "rev-list", "-1", "master", "--", name], home).strip()
        # The file is the same in every commit since its last change.
        since = [query for commit in commits[: commits.index(changed) + 1] for query in queries(commit)]
        pages.append([f"handbook/tree/{name}{query}" for query in since])
    return pages


def serve(home: Path, port: int) -> AbstractContextManager[None]:
    return server(["/usr/sbin/lighttpd", "-D", "-f", "lighttpd.conf"], home, port, PORT=str(port))


APPLICATION = Application("cgit", install, serve, debian=("cgit", "git", "lighttpd"), unseen=True)
