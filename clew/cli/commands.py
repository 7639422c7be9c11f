"""The group of commands, in which a bare SOURCE means `crawl SOURCE`."""

import difflib
import os

import click

from clew.cli import course, crawling, reading, serving
from clew.errors import UsageError
from clew.version import VERSION

_COMMANDS_USING_CRAWLER = ("crawl", "why")
_EXAMPLES = """\b
Examples:
  {0} path/to/corpus             crawl a corpus; run it again to resume
  {0} https://example.com/ --max-pages 200
  {0} path/to/corpus --allow "*.uci.edu" --restart
  {0} check site/                find broken links, in a built site or at a URL
  {0} report --top 100 --stem    a new report, with no new crawl
  {0} search machine learning
  {0} why "https://example.com/calendar/2031/03"
  {0} export pages --output pages.jsonl
  {0} serve                      do all this in a browser
  {0} course --help              a local cache server, practice corpora, grading
  {0} crawl --help               every option of a crawl
"""


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "--help", "-h", "--version"):
            first = args[0]
            at = 2 if first == "--state" else 1 if first.startswith("--state=") else 0
            meant = difflib.get_close_matches(first, self.commands, 1, 0.75)
            if 0 < at < len(args) and args[at] in self.commands:  # --state came before the command
                args = [args[at], *args[:at], *args[at + 1 :]]
            elif meant and first.isalpha() and not os.path.lexists(first):
                raise UsageError(f'"{first}" is neither a folder nor a command; did you mean "{meant[0]}"?')
            else:
                args = ["crawl", *args]
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_paragraph()
        formatter.write_text(_EXAMPLES.format(ctx.info_name))


@click.group(
    cls=_Commands,
    commands=[*crawling.COMMANDS, *reading.COMMANDS, serving.serve, course.course],
    subcommand_metavar="SOURCE | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(VERSION, prog_name="Clew")
@click.pass_context
def clew(context: click.Context) -> None:
    """Crawl a course corpus, an archive or a live site, and write analytics.txt.

    Stop it whenever you like: the same command goes on from where it was.
    """
    load_crawler, context.obj = context.obj, None
    if load_crawler and context.invoked_subcommand in _COMMANDS_USING_CRAWLER:
        from clew.starter.blame import blaming

        with blaming("Importing crawler.py"):
            context.obj = load_crawler()
