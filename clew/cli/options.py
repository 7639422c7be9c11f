"""The flags, made from the fields of Settings so that the two cannot drift apart."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from clew.settings import DEFAULT_STATE, OPTIONS, flag, kind_of

Command = TypeVar("Command", bound=Callable[..., Any])

state_option = click.option(
    "--state", metavar="DIR", default=DEFAULT_STATE, help=f"The crawl's folder. Default: {DEFAULT_STATE}."
)


def setting_options(*names: str) -> Callable[[Command], Command]:
    """Add the flags of these settings. An omitted flag is None, so that the saved value still applies."""

    def add(command: Command) -> Command:
        for name in reversed(names):
            about, default = OPTIONS[name].metadata, OPTIONS[name].default
            shown = f"{default:g}" if isinstance(default, float) else default
            help = f"{about['help']} Default: {shown}." if default else about["help"]
            if kind_of(name) is bool:
                switch = f"{flag(name)}/--no-{flag(name)[2:]}" if about["group"] == "Report" else flag(name)
                option = click.option(switch, name, is_flag=True, default=None, help=help)
            elif kind_of(name) is tuple or about.get("several"):
                option = click.option(
                    flag(name),
                    name,
                    multiple=True,
                    metavar=about["metavar"],
                    help=help,
                    callback=lambda _, __, value: value or None,
                )
            else:
                kind = click.Choice(about["choices"]) if "choices" in about else kind_of(name)
                option = click.option(flag(name), name, type=kind, metavar=about["metavar"] or None, help=help)
            command = option(command)
        return command

    return add


class Sectioned(click.Command):
    """A command whose help lists the options under their groups from Settings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                setting = OPTIONS.get(parameter.name or "")
                sections.setdefault(setting.metadata["group"] if setting else "Options", []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)
