from tests.blobs import install, small_uiuc
from tests.cli.running import run


def evaluate(*arguments):
    return run("evaluate", *arguments, "--model", "blobs")


def test_uiuc_gets_both_official_scores(tmp_path, monkeypatch):
    install(monkeypatch, "car")
    assert evaluate(small_uiuc(tmp_path)).stdout.splitlines() == [
        "single-scale: recall at equal error 50.0% (1 of 2 cars)",
        "multi-scale: recall at equal error 100.0% (1 of 1 cars)",
    ]
