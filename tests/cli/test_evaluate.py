import re

import hmax
from hmax.datasets import load_dataset
from tests.blobs import install, paint, small_uiuc
from tests.cli.running import run
from tests.datasets import writers


def evaluate(*arguments):
    return run("evaluate", *arguments, "--model", "blobs")


def test_uiuc_gets_both_official_scores(tmp_path, monkeypatch):
    install(monkeypatch, "car")
    assert evaluate(small_uiuc(tmp_path)).stdout.splitlines() == [
        "single-scale: recall at equal error 50.0% (1 of 2 cars)",
        "multi-scale: recall at equal error 100.0% (1 of 1 cars)",
    ]


def test_uiuc_takes_another_label_and_gets_a_report(tmp_path, monkeypatch):
    install(monkeypatch, "auto")
    result = evaluate(small_uiuc(tmp_path), "--rename", "car=auto", "--report", tmp_path / "out")
    assert "1 of 2 cars" in result.stdout
    assert "<h2>multi-scale</h2>" in (tmp_path / "out/index.html").read_text()


def one_hit_one_miss_one_false_box(root, label):
    boxes = {"<i>": [(label, 10, 20, 110, 60), (label, 150, 100, 200, 150)], "empty": []}
    file = writers.coco(root, boxes)
    paint(root / "images/<i>.jpg", (8, 16, 112, 64, 255))
    paint(root / "images/empty.jpg", (8, 16, 112, 64, 200))
    return file


def test_boxes_get_a_row_for_each_label(tmp_path, monkeypatch):
    install(monkeypatch, "person", "bus")
    file = one_hit_one_miss_one_false_box(tmp_path, "pedestrian")
    assert "--rename" in evaluate(file).stderr
    result = evaluate(file, "--rename", "pedestrian=person")
    row = re.split(r"\s\s+", result.stdout.splitlines()[1])
    assert row[:3] == ["person", "2", "2"]
    assert row[3].startswith("50.5")
    assert row[5:7] == ["50.0 (1/2)", "50.0 (1/2)"]
    assert row[7].startswith("100.0")
    assert "Not scored, as the data has none (see --rename): bus" in result.stderr


def test_the_report_shows_the_mistakes_and_keeps_names_as_text(tmp_path, monkeypatch):
    label = "<script>$x^$"
    install(monkeypatch, label)
    evaluate(one_hit_one_miss_one_false_box(tmp_path, label), "--report", tmp_path / "out")
    page = (tmp_path / "out/index.html").read_text()
    assert "&lt;i&gt;.jpg: not found" in page
    assert "empty.jpg: confidence 0.78" in page
    assert page.count("<img") == page.count('src="data:image/') == 3
    assert "<script>" not in page


def test_every_object_of_a_crowd_is_scored(tmp_path, monkeypatch):
    install(monkeypatch, "dot")
    boxes = [(x, y, x + 8, y + 8) for x in range(0, 300, 15) for y in range(0, 200, 10)]
    file = writers.table(tmp_path, {"crowd": [("dot", *box) for box in boxes]})
    paint(tmp_path / "crowd.png", *((*box, 255) for box in boxes)).replace(
        tmp_path / "images/crowd.jpg"
    )
    row = re.split(r"\s\s+", evaluate(file).stdout.splitlines()[1])
    assert (row[3][:5], row[4][:5], row[6]) == ("100.0", "100.0", "100.0 (400/400)")


def test_a_report_replaces_only_a_report(tmp_path, monkeypatch):
    install(monkeypatch, "car")
    arguments = [one_hit_one_miss_one_false_box(tmp_path, "car"), "--report", tmp_path / "out"]
    assert [evaluate(*arguments).exit_code for _ in range(2)] == [0, 0]
    (tmp_path / "out/index.html").write_text("<h1>My site</h1>")
    assert "not an hmax report" in evaluate(*arguments).stderr
    assert (tmp_path / "out/index.html").read_text() == "<h1>My site</h1>"


def test_precision_and_recall_are_at_the_threshold_or_the_confidence_given(tmp_path, monkeypatch):
    install(monkeypatch, "person")
    file, model = one_hit_one_miss_one_false_box(tmp_path, "person"), hmax.load("blobs")
    assert "100.0 (1/1)" not in evaluate(file).stdout
    assert "100.0 (1/1)" in evaluate(file, "--min-confidence", "0.9").stdout
    assert "less than or equal to 1" in evaluate(file, "--min-confidence", "90").stderr

    def counts(*arguments, **options):
        (scores,) = hmax.evaluate(*arguments, **options).values()
        return scores.threshold, scores.found, scores.false_boxes

    assert counts("blobs", str(file)) == (0.5, 1, 1)
    assert counts(strict := model.with_card(thresholds={"person": 0.9}), file) == (0.9, 1, 0)
    assert counts(strict, load_dataset(file, purpose="evaluate"), min_confidence=0) == (0, 1, 1)


def test_python_gets_the_uiuc_counts(tmp_path, monkeypatch):
    install(monkeypatch, "car")
    scores = hmax.evaluate("blobs", small_uiuc(tmp_path))
    assert {name: own.counts.found for name, own in scores.items()} == {
        "single-scale": 1,
        "multi-scale": 1,
    }
    line = evaluate(tmp_path, "--split", "single-scale", "--min-confidence", "0.5").stdout
    assert line == "single-scale: recall at confidence 0.5 100.0% (2 of 2 cars, 1 false)\n"
