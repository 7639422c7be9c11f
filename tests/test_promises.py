"""What a release offered, and what it stored, must keep working. Add to these lists; never take from them."""

import gzip
import inspect
import re
import shlex

import click
import pytest
from packaging.requirements import Requirement

import clew
from clew import rules
from clew.cli.commands import clew as group
from tests.conftest import ROOT
from tests.corpora import corpus, tangle

FLAGS = {
    "crawl": (
        "--state --restart --retry-failed --seeds --config --quiet --seed --allow --deny --base-url --same-host "
        "--traps --keep --max-pages --max-depth --max-pages-per-host --workers --cluster --output --top --stopwords "
        "--stem --no-stem --count-all --no-count-all --edition --delay --per-host --concurrency --order --timeout "
        "--fetch --retries --max-bytes --max-redirects --user-agent --header --ca-bundle --ignore-robots "
        "--no-sitemaps --assets --check-site --check-links --no-bodies --max-age --render --browser --no-clean-urls "
        "--content --exclude"
    ),
    "check": (
        "--external --ignore --state --restart --quiet --base-url --seed --allow --deny --same-host --traps --keep "
        "--max-pages --max-depth --workers --delay --per-host --concurrency --timeout --retries --max-bytes "
        "--max-redirects --user-agent --header --ca-bundle --ignore-robots --no-sitemaps --render --browser "
        "--no-clean-urls --format --config"
    ),
    "status": "--state",
    "pause": "--state",
    "report": "--state --format --output --top --stopwords --stem --no-stem --count-all --no-count-all --edition",
    "why": "--state",
    "search": "--state --limit --format",
    "records": "--state --table",
    "export": (
        "--state --format --output --stopwords --stem --no-stem --count-all --no-count-all --changed --content "
        "--exclude --table --field --rows"
    ),
    "compare": "--state --format --output --fail-on",
    "serve": "--host --port --jobs --state --max-pages --allow-address",
    "course": "",
    "course serve": "--host --port --cache-port --log --allow",
    "course practice": "--seed",
    "course grade": "--agent --all-runs --delay --stopwords --allow --rubric --feedback --format --output",
    "course review": "--agent --all-runs --delay --allow",
}
PARAMETERS = {
    "check": "source state external ignore restart on_progress options",
    "compare": "old new",
    "crawl": "start_url fetcher max_pages workers",
    "export": "what state changed options",
    "export_corpus": "folder state",
    "export_dev": "folder state",
    "export_markdown": "folder state options",
    "export_sitemap": "file state",
    "export_warc": "file state",
    "pause": "state",
    "report": "state format parallel options",
    "run": "source state restart retry_failed seeds crawler on_progress options",
    "search": "query state limit on_progress",
    "status": "state",
    "summary": "state options",
    "why": "url state crawler",
}
RULES = (
    "scheme missing-host scope asset session-id tracking length path-depth repeated-runs repeated-segments "
    "parameter-count repeated-parameters query-length action cms-api"
)
COMMANDS = group.commands | {f"course {name}": each for name, each in group.commands["course"].commands.items()}
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def flags_of(command):
    options = [each for each in command.params if isinstance(each, click.Option)]
    return {flag for option in options for flag in (*option.opts, *option.secondary_opts)}


def test_the_commands_and_their_flags_are_these():
    assert {name: flags_of(command) for name, command in COMMANDS.items()} == {
        name: set(flags.split()) for name, flags in FLAGS.items()
    }


def test_the_functions_take_these_parameters():
    functions = {name: getattr(clew, name) for name in clew.__all__ if inspect.isfunction(getattr(clew, name))}
    assert {name: " ".join(inspect.signature(each).parameters) for name, each in functions.items()} == PARAMETERS


def test_the_rules_have_these_names():
    assert " ".join(rule.name for rule in rules.DEFAULT_RULES) == RULES


def test_every_command_and_flag_is_in_the_manual():
    manual = "\n".join(path.read_text("utf-8") for path in MANUAL)
    wanted = [f"clew {name}" for name in COMMANDS] + [f for each in COMMANDS.values() for f in flags_of(each)]
    assert [each for each in wanted if not re.search(rf"{each}(?![\w-])", manual)] == []


def test_every_command_line_in_the_manual_is_one_that_the_program_takes():
    text = "\n".join(path.read_text("utf-8") for path in MANUAL)
    lines = re.findall(r"^(?:\$ )?(?:clew|python main\.py) (.+)$", text, re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        arguments = shlex.split(re.split(r" [|>] ", line)[0], comments=True)
        name = arguments.pop(0) if arguments[0] in group.commands else "crawl"
        name += f" {arguments.pop(0)}" if name == "course" else ""
        given = {argument.partition("=")[0] for argument in arguments if argument.startswith("--")}
        assert given <= flags_of(COMMANDS[name]) | {"--help"}, line


def test_every_link_between_the_manuals_pages_leads_somewhere():
    for path in MANUAL:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
            linked = path.parent / target if target else path
            assert linked.exists(), f"{path.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.+)", linked.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                    path.name
                )


@pytest.mark.parametrize(
    "saved", sorted((ROOT / "tests" / "released").glob("*.sqlite3.gz")), ids=lambda path: path.name
)
def test_a_crawl_that_a_release_saved_halfway_is_read_and_resumed(crawl, tmp_path, saved):
    """Each was made from the corpus below with --max-pages 30."""
    (tmp_path / "state").mkdir()
    (tmp_path / "state" / "crawl.sqlite3").write_bytes(gzip.decompress(saved.read_bytes()))
    assert clew.status(tmp_path / "state").pages == 30
    assert all(row["text"] for row in clew.export("documents", tmp_path / "state"))

    source = corpus(tmp_path / "corpus", tangle(1))
    resumed, fresh = crawl(source, max_pages=1000), crawl(source, max_pages=1000, state=tmp_path / "fresh")
    assert resumed.result.progress.state == "finished"
    assert sorted(resumed.paths) == sorted(fresh.paths)
    assert {row["word"] for row in resumed.rows("words")} == {row["word"] for row in fresh.rows("words")}


def test_stemming_is_not_left_to_an_nltk_that_cannot():
    (nltk,) = (line.strip() for line in (ROOT / "setup.cfg").read_text().splitlines() if "nltk>" in line)
    assert list(Requirement(nltk).specifier.filter(["3.9", "3.9.1"])) == ["3.9.1"]
