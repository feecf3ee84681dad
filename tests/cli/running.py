import json

from typer.testing import CliRunner

from hmax.cli.app import app


def run(*arguments):
    """Run `hmax` in this process."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def records(text):
    """JSON lines, without the timing that differs from run to run."""
    lines = map(json.loads, text.splitlines())
    return [{key: value for key, value in line.items() if key != "elapsed_ms"} for line in lines]
