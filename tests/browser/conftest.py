import pytest

from tests.browser.apps import REACT, VUE
from tests.browsers import npm_packages, require_browser


@pytest.fixture(autouse=True)
def parsing_in_threads(threads):
    pass


@pytest.fixture
def browser():
    return require_browser()


@pytest.fixture(scope="session")
def modules(request, tmp_path_factory):
    cache = getattr(request.config, "cache", None)
    return npm_packages([*REACT, *VUE], cache.mkdir("npm") if cache else tmp_path_factory.mktemp("npm"))
