import typer
from typer.testing import CliRunner

from hmax.cli.app import app


def run(command, *arguments):
    """Run one command's function, with errors reported as `hmax` reports them."""
    alone = typer.Typer(cls=app.info.cls, callback=lambda: None)
    alone.command()(command)
    return CliRunner().invoke(
        alone, [command.__name__, *map(str, arguments)], catch_exceptions=False
    )
