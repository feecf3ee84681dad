"""The commands, and how their errors reach the user."""

import warnings
from typing import Any

import typer
from typer.core import TyperGroup

from hmax.cli.common import say
from hmax.cli.detect import detect
from hmax.cli.evaluate import evaluate
from hmax.cli.models import models
from hmax.cli.serve import serve
from hmax.cli.train import train
from hmax.errors import HmaxError, OptionError


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except HmaxError as error:
            say(f"Error: {error}")
            raise typer.Exit(2 if isinstance(error, OptionError) else 1) from None


app = typer.Typer(
    cls=_Commands,
    help="Find objects in images on a CPU, and learn new ones from a few boxes.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (serve, detect, train, evaluate, models):
    app.command()(command)


def main() -> None:
    # Pillow warns of odd metadata that does not matter here; what does matter is an error.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    app()
