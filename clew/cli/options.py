"""The flags, made from the fields of Settings so that the two cannot drift apart."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from clew.settings import DEFAULT_STATE, OPTIONS, flag, kind_of

Command = TypeVar("Command", bound=Callable[..., Any])

PORT = click.IntRange(0, 65535)

state_option = click.option(
    "--state", metavar="DIR", default=DEFAULT_STATE, help=f"The crawl's folder. Default: {DEFAULT_STATE}."
)


def setting_options(*names: str) -> Callable[[Command], Command]:
    """Add the flags of these settings. An omitted flag has no value, so that the saved value still applies."""

    def add(command: Command) -> Command:
        for name in reversed(names):
            command = _option(name)(command)
        return command

    return add


def _option(name: str) -> Callable[[Command], Command]:
    about, default, kind = OPTIONS[name].metadata, OPTIONS[name].default, kind_of(name)
    shown = f"{default:g}" if isinstance(default, float) else default
    help = f"{about['help']} Default: {shown}." if default else about["help"]
    if kind is bool:
        switch = f"{flag(name)}/--no-{flag(name)[2:]}" if about["group"] == "Report" else flag(name)
        return click.option(switch, name, is_flag=True, default=None, help=help)
    if kind is tuple or about.get("several"):
        return click.option(flag(name), multiple=True, metavar=about["metavar"], help=f"{help} Repeatable.")
    kind = click.Choice(about["choices"]) if "choices" in about else kind
    return click.option(flag(name), type=kind, metavar=about["metavar"] or None, help=help)


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """Only the flags that the user typed."""
    return {name: value for name, value in flags.items() if value not in (None, ())}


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
