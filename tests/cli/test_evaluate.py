from hmax.cli.evaluate import evaluate as command
from tests.cli.running import run
from tests.evaluation.blobs import install, small_uiuc


def evaluate(*arguments):
    return run(command, *arguments, "--model", "blobs")


def test_uiuc_gets_both_official_scores(tmp_path, monkeypatch):
    install(monkeypatch, "car")
    assert evaluate(small_uiuc(tmp_path)).stdout.splitlines() == [
        "single-scale: recall at equal error 50.0% (1 of 2 cars)",
        "multi-scale: recall at equal error 100.0% (1 of 1 cars)",
    ]
