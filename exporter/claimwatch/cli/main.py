"""The `claimwatch` command."""

import gc
import importlib
import os
import sys

import click

from claimwatch import __version__
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.text import printable

COMMANDS = ("serve", "scan", "explain", "dump", "remediate", "restore", "history")
COULD_NOT_RUN = 2
_INTERRUPTED = 130


class _Commands(click.Group):
    """Imports only the command that is run, so the exporter never loads the code that writes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"claimwatch.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        # Records make no cycles, so frequent collections would only walk a growing heap.
        gc.set_threshold(15_000, 2, 1000)
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        # Left to click, each of these would exit with 1, which means that --fail-on matched.
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except ClaimwatchError as error:
            click.echo(f"error: {printable(str(error))}", err=True)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except OSError as error:
            if not isinstance(error, BrokenPipeError):  # as under `| head`
                click.echo(f"error: {printable(str(error))}", err=True)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python flushes once more as it exits
        raise click.exceptions.Exit(COULD_NOT_RUN)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="claimwatch")
def main() -> None:
    """Say of every volume claim, volume and workspace what state it is in, why, and since when.

    Every flag can be set as a variable: --stale-after is CLAIMWATCH_STALE_AFTER.
    """
