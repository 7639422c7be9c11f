"""The scoreboard's generated sites, but for the zoo, which test_zoo.py crawls live."""

import pytest

from benchmarks.scoreboard import simulator, sites

BUDGET = 300  # requests that one trap may cost


@pytest.mark.parametrize("name", sites.CASES)
def test_no_real_page_is_lost_and_no_trap_is_costly(name):
    score = simulator.score(sites.case_site(name), simulator.ParsedPages())
    assert (score.lost, score.ended) == ([], True)
    assert score.wasted <= BUDGET


@pytest.mark.parametrize("site", sites.record_sites(), ids=lambda site: site.name)
def test_no_record_is_lost_and_probes_are_few(site):
    score = simulator.score(site, simulator.ParsedPages())
    assert score.lost == []
    assert score.wasted <= len(site.real_pages) / 4
