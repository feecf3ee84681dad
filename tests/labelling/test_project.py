import json
import shutil

import pytest
from faster_coco_eval import COCO

from hmax.datasets import load_dataset
from hmax.errors import ConflictError, DatasetError, OptionError, SaveError
from hmax.labelling.project import Project, open_project
from tests.labelling.scenes import faces, mark, sheet
from tests.shapes import FIXTURES


@pytest.fixture
def project(tmp_path):
    faces(tmp_path, 4)
    with open_project(tmp_path / "boxes.json") as project:
        project.add_labels(["face"])
        yield project


def save(project, photo, action, *marks):
    project.save(photo, sheet(*marks), action, project.revision(photo), project.labels)


def trained_on(project, **options):
    dataset = load_dataset(project.path, purpose="train", **options)
    assert dataset.skipped == ()
    return {sample.path.name: sample for sample in dataset.samples}


def test_only_confirmed_photos_are_in_the_file_and_all_else_survives_a_restart(project):
    suggestion = mark(60.123, 60, 90, 90.5, suggested=True, confidence=0.7)
    save(project, "0.png", "confirm", suggestion, mark(ignored=True))
    save(project, "1.png", "confirm")
    save(project, "2.png", "edit", mark(), suggestion)
    save(project, "3.png", "skip", mark())
    samples = trained_on(project)
    assert list(samples) == ["0.png", "1.png"]
    assert samples["0.png"].objects("face")[0] == pytest.approx([60.123, 60, 90, 90.5], abs=0.01)
    assert samples["0.png"].ignored_boxes("face").tolist() == [[10, 10, 50, 50]]
    assert samples["1.png"].annotated == {"face"}
    assert len(COCO(str(project.path)).getAnnIds(imgIds=[1])) == 2

    again = Project(project.path)
    states = [again.state(f"{number}.png") for number in range(4)]
    assert states == ["confirmed", "confirmed", "draft", "skipped"]
    assert again.sheet("2.png").marks == (mark(), suggestion)


def test_an_edit_of_a_confirmed_photo_counts_at_once_but_a_suggestion_does_not(project):
    save(project, "0.png", "confirm", mark())
    save(project, "0.png", "edit", mark(), mark(60, 60, 90, 90))
    save(project, "0.png", "edit", mark(), mark(60, 60, 90, 90), mark(1, 1, 9, 9, suggested=True))
    assert len(trained_on(project)["0.png"].boxes) == 2
    assert project.state("0.png") == "again"


def test_skipping_a_confirmed_photo_takes_it_out_and_keeps_its_boxes(project):
    for photo, action in ("0.png", "confirm"), ("1.png", "confirm"), ("1.png", "skip"):
        save(project, photo, action, mark())
    assert list(trained_on(project)) == ["0.png"]
    assert Project(project.path).sheet("1.png").marks == (mark(),)


def test_a_photo_gives_no_negatives_for_a_later_label_until_it_is_confirmed_again(project):
    save(project, "0.png", "confirm", mark())
    (house,) = project.add_labels(["house"])
    save(project, "1.png", "confirm", mark(label=house))
    project.save("2.png", sheet(), "confirm", "", known=[1])  # from a tab that has not heard of it
    project.rename_label(house, "hut")
    annotated = [one.annotated for one in trained_on(project, rename={"hut": "home"}).values()]
    assert annotated == [{"face"}, {"face", "home"}, {"face"}]
    save(project, "0.png", "edit", mark(), mark(60, 60, 90, 90, label=house))
    assert (project.state("0.png"), trained_on(project)["0.png"].labels) == ("again", ("face",))
    save(project, "0.png", "confirm", mark())
    assert trained_on(project)["0.png"].annotated == {"face", "hut"}


def test_removing_an_unused_label_undoes_adding_it(project):
    save(project, "0.png", "confirm", mark())
    before = project.path.read_bytes()
    (slip,) = project.add_labels(["fcae"])
    project.remove_label(slip)
    assert project.path.read_bytes() == before
    assert project.add_labels(["house"]) != [slip]
    with pytest.raises(OptionError, match="'face' has boxes"):
        project.remove_label(1)
    with pytest.raises(OptionError, match="label that has been removed"):
        save(project, "1.png", "confirm", mark(label=slip))


@pytest.mark.parametrize("name", ["", "  ", " face ", "a\0b", "x" * 101, "\ud800"])
def test_a_label_that_training_would_misread_is_refused(project, name):
    with pytest.raises(OptionError):
        project.add_labels([name])


def test_a_stale_tab_replaces_nothing_but_a_repeated_request_is_harmless(project):
    for _ in range(2):
        project.save("0.png", sheet(mark()), "confirm", "", [1])
    for action in ("edit", "confirm", "skip"):
        with pytest.raises(ConflictError):
            project.save("0.png", sheet(mark(60, 60, 90, 90)), action, "", [1])
    assert Project(project.path).confirmed.sheets["0.png"].marks == (mark(),)


@pytest.mark.parametrize("action", ["edit", "confirm", "skip"])
def test_a_full_disk_is_an_error_and_changes_nothing(project, full_disk, action):
    save(project, "0.png", "confirm", mark())
    with full_disk(20), pytest.raises(SaveError, match="Cannot write"):
        save(project, "0.png", action, mark(), mark(60, 60, 90, 90))
    for one in project, Project(project.path):
        assert (one.state("0.png"), one.sheet("0.png").marks) == ("confirmed", (mark(),))
    assert not list(project.path.parent.glob("*.part"))


def test_a_second_process_is_kept_out_and_an_outside_change_is_not_overwritten(project):
    with pytest.raises(OptionError, match="Another hmax label"), open_project(project.path):
        pass
    project.path.write_text("theirs")
    with pytest.raises(SaveError, match="Another program has changed"):
        save(project, "0.png", "confirm", mark())
    assert project.path.read_text() == "theirs"


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda own: own.pop("info"), OptionError, "another tool's file"),
        (lambda own: own["annotations"][0].update(score=1), OptionError, "changed by another"),
        (lambda own: own["annotations"][0].update(image_id=9), OptionError, "changed by another"),
        (lambda own: own["info"].update(version="2"), DatasetError, "upgrade hmax"),
    ],
)
def test_a_file_that_could_not_be_written_back_whole_is_refused(project, change, error, message):
    save(project, "0.png", "confirm", mark())
    change(document := json.loads(project.path.read_bytes()))
    project.path.write_text(json.dumps(document))
    with pytest.raises(error, match=message):
        Project(project.path)


def test_a_file_that_an_editor_saved_again_reads_the_same(project):
    save(project, "0.png", "confirm", mark(10.1, 10.2, 50.3, 50.4))
    pretty = json.dumps(json.loads(project.path.read_bytes()), indent=2, sort_keys=True)
    project.path.write_text(pretty, "utf-8-sig", newline="\r\n")
    assert Project(project.path).confirmed == project.confirmed


def test_the_boxes_of_format_1_open_whole(tmp_path):
    """The fixtures are never made again."""
    shutil.copy(FIXTURES / "boxes-1.json", tmp_path / "boxes.json")
    shutil.copy(FIXTURES / "boxes-1.notes", tmp_path / ".boxes.json.notes")
    project = Project(tmp_path / "boxes.json")
    assert project.labels == {1: "face", 2: "hut"}
    assert [project.state(f"{n}.png") for n in range(4)] == [
        "again",
        "confirmed",
        "draft",
        "skipped",
    ]
    assert project.sheet("1.png").marks == (mark(label=2), mark(60.5, 60, 90, 90, ignored=True))
    assert project.sheet("2.png").marks == (
        mark(),
        mark(1, 2, 9, 9, suggested=True, confidence=0.7),
    )
    assert (project.label_named("house"), project.notes.trials[0].fates) == (2, {2: {"kept": 1}})
