"""The commands, and how their errors reach the user."""

import errno
import os
import sys
import warnings
from copy import copy
from typing import Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from hmax.cli.common import say
from hmax.cli.detect import detect
from hmax.cli.evaluate import evaluate
from hmax.cli.label import label
from hmax.cli.models import models
from hmax.cli.serve import serve
from hmax.cli.train import train
from hmax.errors import HmaxError, OptionError

_INTERRUPTED = 130
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except HmaxError as error:
            say(f"Error: {error}")
            raise typer.Exit(2 if isinstance(error, OptionError) else 1) from None


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse two values for an option that takes one. The parser would keep the last."""
        twin = copy(self)
        twin.params = list(map(copy, self.params))
        single = [p for p in twin.params if p.param_type_name == "option" and not p.multiple]
        for option in single:
            option.multiple = True
        given, _, _ = twin.make_parser(ctx).parse_args(list(args))
        for option in single:
            if len(set(given.get(option.name or "", ()))) > 1:
                raise OptionError(f"{option.opts[0]} is given twice, with different values.")
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=_Commands,
    help="Find objects in images on a CPU, and learn new ones from a few boxes.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (serve, detect, label, train, evaluate, models):
    app.command(cls=_Command)(command)


def main() -> None:
    # Pillow warns of odd metadata that does not matter here; what does matter is an error.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    try:
        app()
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        # A failure to write any other file is already an HmaxError.
        say(f"Error: Cannot write to standard output: {error.strerror}.")
        _exit_at_once(1)
    except SystemExit as request:
        if request.code == _INTERRUPTED:
            _exit_at_once(_INTERRUPTED)
        raise


def _exit_at_once(status: int) -> NoReturn:
    """Python would wait for threads that are in compiled code, and flush standard output again."""
    sys.stderr.flush()
    os._exit(status)
