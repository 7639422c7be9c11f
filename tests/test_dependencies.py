"""The tests' environment holds more than a user's, and could hide a package that setup.cfg does not name."""

import ast
import configparser
import sys
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import ROOT


def requirements(*extras):
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg", "utf-8")
    lists = [setup["options"]["install_requires"], *(setup["options.extras_require"][name] for name in extras)]
    return {each.name: each for each in map(Requirement, "".join(lists).split())}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_every_package_that_clew_imports_is_declared():
    ours = {"clew", *(path.stem for path in ROOT.glob("*.py"))}
    modules = {name for path in (ROOT / "clew").rglob("*.py") for name in imported_by(path)}
    providers = packages_distributions()
    needed = {canonicalize_name(providers.get(name, [name])[0]) for name in modules - ours - sys.stdlib_module_names}
    declared = requirements("browser", "web", "cluster")
    assert needed - {*declared, *declared["dask"].extras} == set()


def test_pypdf_comes_with_what_it_needs_for_aes():
    assert "crypto" in requirements()["pypdf"].extras
