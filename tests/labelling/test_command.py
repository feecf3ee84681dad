"""`hmax label` as a process, through the routes that its page calls."""

import io
import shutil

import httpx2
import numpy as np
import psutil
import pytest
from PIL import Image

import hmax
from benchmarks.labeller import labelling
from hmax.datasets import load_dataset
from hmax.images import read_rgb
from hmax.labelling.project import Project
from hmax.labelling.trials import compare
from tests.cli.running import run
from tests.images.pictures import picture
from tests.images.test_reader import FILES
from tests.labelling.scenes import faces, mark
from tests.shapes import FIXTURES
from tests.waiting import eventually


def refusal(page, *request, **json):
    with pytest.raises(httpx2.HTTPStatusError) as caught:
        page.ask(*request, **json)
    return caught.value.response.status_code, caught.value.response.json()["detail"]


def trainer_of(page):
    children = psutil.Process(page.process.pid).children()
    (trainer,) = (one for one in children if "spawn_main" in " ".join(one.cmdline()))
    return trainer


def test_from_one_box_through_crashes_to_a_saved_model(tmp_path, model_store):
    truths = faces(folder := tmp_path / "photos", 4)
    before = {file: file.read_bytes() for file in folder.iterdir()}
    shutil.copy(FIXTURES / "ebim.safetensors", theirs := model_store / "faces.safetensors")
    with labelling(folder, "--name", "faces") as page:
        ids = page.photos()
        assert refusal(page, "POST", "finish", name="faces") == (
            422,
            "Confirm a photo with a box first.",
        )
        page.save(ids["0.png"], [truths["0.png"]])
        page.wait_until_learned()
        shown = page.suggestions(ids["1.png"])
        assert [one.fate for one in compare(shown, [truths["1.png"]])][:1] == ["kept"]
        assert list(Project(folder / "boxes.json").confirmed.sheets) == ["0.png"]

        trainer_of(page).kill()
        page.save(ids["1.png"], [truths["1.png"]])
        status = page.wait(lambda now: now["learned"] == 2 and not now["trouble"])
        assert (status["quality"]["recent"]["photos"], status["quality"]["recent"]["kept"]) == (
            1,
            1,
        )
        assert page.ask("GET", f"next?after={ids['3.png']}") == ids["2.png"]
        page.save(ids["2.png"], [truths["2.png"]])
        orphan = trainer_of(page)
        page.process.kill()
    eventually(lambda: not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE)

    with labelling(folder) as page:
        assert list(page.status()["states"].values()) == ["confirmed"] * 3
        assert refusal(page, "POST", "finish", name="faces")[0] == 409
        assert theirs.read_bytes() == (FIXTURES / "ebim.safetensors").read_bytes()
        page.ask("POST", "finish", name="faces", replace=True)
        finished = page.wait(lambda status: status["finished"])["finished"]
        page.ask("POST", "finish", name="faces")  # now it is this project's own
    assert (
        finished["commands"][1] == f"hmax serve --default-model faces --model-store {model_store}"
    )
    (found,) = hmax.load("faces").detect(folder / "3.png").detections
    assert (found.label, found.box.xyxy) == ("faces", pytest.approx(truths["3.png"].box, abs=8))
    assert before == {file: file.read_bytes() for file in before}


@pytest.fixture(scope="module")
def odd_folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("odd")
    (folder := root / "photos").mkdir()
    picture().save(root / "private.png")
    (folder / "link.png").symlink_to(root / "private.png")
    (folder / "broken.jpg").write_bytes(FILES["lossy jpeg"][:900])
    (folder / "turned.jpg").write_bytes(FILES["lossy jpeg exif 6"])
    (folder / "deep.png").write_bytes(FILES["png 12 bits in 16"])
    shutil.copy(FIXTURES / "picture-turned.heic", folder / "turned.heic")
    return folder


@pytest.fixture(scope="module")
def page(odd_folder):
    with labelling(odd_folder, "--from", "uiuc-car") as page:
        yield page


@pytest.mark.parametrize("name", ["turned.jpg", "deep.png", "turned.heic"])
def test_a_box_lands_where_it_was_seen(page, odd_folder, name):
    key = page.photos()[name]
    shown = Image.open(io.BytesIO(page.http.get(f"/api/photos/{key}/picture").content))
    assert abs(np.asarray(shown.convert("L"), int) - picture()).mean() < 3
    (car,) = page.suggestions(key)
    assert car.box == pytest.approx((20, 42, 159, 98), abs=4)
    page.save(key, [car])
    samples = load_dataset(odd_folder / "boxes.json", purpose="train").samples
    (sample,) = (one for one in samples if one.path.name == name)
    assert sample.objects("car")[0] == pytest.approx(car.box, abs=0.01)
    assert read_rgb(sample.path).shape == (120, 200, 3)


def test_a_bad_file_is_named_and_passed_over(page):
    key = page.photos()["broken.jpg"]
    assert refusal(page, "GET", f"photos/{key}") == (400, "broken.jpg is cut off or damaged.")
    assert page.status()["states"][key] == "unreadable"
    assert page.ask("GET", "next?in_order=true") != key


def test_only_the_photos_under_the_inputs_are_served(page):
    assert "link.png" not in page.photos()
    assert "link.png: is a link that leads out of the inputs" in page.log.read_text()
    for path in ("api/photos/..%2Fprivate.png/picture", "boxes.json", "page/..%2Fui.py"):
        assert page.http.get(path).status_code == 404
    (listener,) = (
        one for one in psutil.Process(page.process.pid).net_connections() if not one.raddr
    )
    assert listener.laddr.ip == "127.0.0.1"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Origin": "http://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_other_sites_are_refused(page, headers):
    assert page.http.get("/api/photos", headers=headers).status_code == 403
    assert page.http.post("/api/labels", json={"name": "x"}, headers=headers).status_code == 403


@pytest.mark.parametrize("box", [(5, 5, 6, 50), (500, 5, 600, 50), (50, 5, 5, 50)])
def test_a_box_that_training_would_skip_is_refused(page, box):
    with pytest.raises(httpx2.HTTPStatusError, match="422"):
        page.save(page.photos()["deep.png"], [mark(*box)], "edit")


def test_another_tools_boxes_are_imported_and_its_files_stay(tmp_path):
    faces(tmp_path, 3)
    header = "image,label,x_min,y_min,x_max,y_max\n"
    (sure := tmp_path / "sure.csv").write_text(f"{header}0.png,face,20,30,90,100\n")
    (rough := tmp_path / "rough.csv").write_text(f"{header}0.png,face,1,1,9,9\n1.png,hut,5,5,50,50")
    (theirs := tmp_path / "boxes.json").write_text('{"images": []}')
    result = run("label", tmp_path, "--no-browser")
    assert result.exit_code == 2
    assert "another tool's file, and stays as it is. Name a new file with --boxes" in result.output

    ours = tmp_path / "work/ours.json"
    imports = "--import-confirmed", sure, "--import-suggestions", rough
    with labelling(tmp_path, "--boxes", ours, *imports) as page:
        (suggestion,) = page.ask("GET", f"photos/{page.photos()['../1.png']}")["marks"]
        assert "Left out 1 photos that you have worked on" in page.log.read_text()
    (sample,) = load_dataset(ours, purpose="train").samples
    assert (sample.boxes.tolist(), sample.annotated) == ([[20, 30, 90, 100]], {"face"})
    assert (suggestion["box"], suggestion["suggested"]) == ([5, 5, 50, 50], True)
    assert theirs.read_text() == '{"images": []}'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "missing is not a folder or a video"),
        (["empty"], "There are no photos in empty"),
        (["photos", "--name", "a/b"], "cannot name a model"),
        (["photos", "--from", "nothing"], "There is no model 'nothing'"),
        (["photos", "--from", FIXTURES / "classifier.safetensors"], "is a classifier"),
        (["photos", "--boxes", "photos/0.png"], "ends in .json"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(
    tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    faces(tmp_path / "photos", 1)
    (tmp_path / "empty").mkdir()
    result = run("label", *arguments, "--no-browser")
    assert result.exit_code in (1, 2)
    assert message in result.output
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["0.png", "empty", "photos"]
