"""The page of `hmax label`, in Chromium."""

import resource

import psutil
import pytest
from playwright.sync_api import expect

import hmax
from benchmarks.labeller import labelling
from hmax.labelling.project import Project
from tests.images.pictures import picture, rotated
from tests.labelling.scenes import faces
from tests.system.processes import free_port

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"viewport": {"width": 380, "height": 760}, "is_mobile": True, "has_touch": True}
TRAINING = 120_000  # milliseconds


@pytest.fixture
def truths(tmp_path):
    return faces(tmp_path, 5)


@pytest.fixture
def server(tmp_path, truths):
    with labelling(tmp_path, "--name", "face") as server:
        yield server


@pytest.fixture
def page(visit, server):
    return showing(visit(server.url), "0.png")


def showing(page, name):
    expect(page.locator("#photo")).to_have_attribute("alt", name)
    return page


def on_screen(page, x, y, width=300):
    frame = page.locator("#frame").bounding_box()
    return frame["x"] + x * frame["width"] / width, frame["y"] + y * frame["width"] / width


def drag(page, *corners, width=300):
    page.mouse.move(*on_screen(page, *corners[:2], width))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *corners[2:], width), steps=3)
    page.mouse.up()


def touch(page, *fingers):
    """Each finger goes from a point of the screen to another."""
    device = page.context.new_cdp_session(page)
    for kind, index in ("touchStart", 0), ("touchMove", 1):
        points = [
            {"x": way[index][0], "y": way[index][1], "id": n} for n, way in enumerate(fingers)
        ]
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def leave(page, key="Enter"):
    """Gives the name of the next photo."""
    page.wait_for_timeout(250)
    before = page.get_attribute("#photo", "alt")
    page.keyboard.press(key)
    expect(page.locator("#photo")).not_to_have_attribute("alt", before)
    return page.get_attribute("#photo", "alt")


def on_disk(page, folder, name="0.png"):
    expect(page.locator("#saved")).to_have_text("Saved")
    return Project(folder / "boxes.json").sheet(name).marks


def near(*box):
    return pytest.approx(box, abs=1.5)


def test_from_a_first_box_to_a_model_in_the_store(page, truths, tmp_path):
    drag(page, *truths["0.png"].box)
    second = leave(page)
    expect(page.locator(".box.suggested").first).to_be_visible(timeout=TRAINING)
    assert Project(tmp_path / "boxes.json").sheet(second) is None
    leave(page)
    expect(page.locator("#record")).to_contain_text("it got 1 of 1 object right")
    expect(page.locator("#thumbnails [data-state=confirmed]")).to_have_count(2)
    page.click("#finish")
    page.fill("#model-name", "street")
    page.keyboard.press("Enter")
    expect(page.locator("#finish-error")).to_contain_text("A model named 'street' exists")
    page.fill("#model-name", "mine")
    page.keyboard.press("Enter")
    expect(page.locator("#commands")).to_contain_text("--default-model mine", timeout=TRAINING)
    assert hmax.load("mine").detect(tmp_path / "4.png").detections[0].label == "face"


def test_each_edit_reaches_the_disk_and_can_be_undone(page, tmp_path):
    def only():
        (mark,) = on_disk(page, tmp_path)
        return mark

    drag(page, 120, 100, 40, 30)
    assert only().box == near(40, 30, 120, 100)
    page.mouse.click(*on_screen(page, 60, 60))
    drag(page, 60, 60, 80, 70)
    assert only().box == near(60, 40, 140, 110)
    drag(page, 140, 110, 305, 150)
    assert only().box == near(60, 40, 300, 150)
    page.fill("#label-name", MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".box")).to_have_text(MARKUP)
    assert only().label == 2
    page.keyboard.press("1")
    page.keyboard.press("i")
    assert (only().label, only().ignored) == (1, True)
    page.keyboard.press("Delete")
    assert on_disk(page, tmp_path) == ()
    for key in ("z", "Control+z", "z", "y"):
        page.keyboard.press(key)
    assert (only().label, only().ignored) == (1, False)
    page.get_by_label("Rename face").click()
    page.keyboard.type("six skips\n")
    expect(page.locator(".box")).to_have_text("six skips")
    page.reload()
    expect(showing(page, "0.png").locator(".box")).to_have_text("six skips")


def test_a_box_drawn_after_zooming_and_panning_a_turned_photo_is_in_upright_pixels(visit, tmp_path):
    (tmp_path / "turned.jpg").write_bytes(rotated(picture().resize((5000, 3000)), 6))
    with labelling(tmp_path) as server:
        page = showing(visit(server.url), "turned.jpg")
        page.mouse.move(*on_screen(page, 2000, 2000, 5000))
        page.mouse.wheel(0, -700)
        expect(page.locator("#photo")).to_have_js_property("naturalWidth", 5000)
        before = page.locator("#frame").bounding_box()["x"]
        page.keyboard.down("Space")
        drag(page, 2000, 2000, 2100, 2000, width=5000)
        page.keyboard.up("Space")
        assert page.locator("#frame").bounding_box()["x"] > before + 50
        drag(page, 1900, 1900, 2100, 2050, width=5000)
        assert on_disk(page, tmp_path, "turned.jpg")[0].box == near(1900, 1900, 2100, 2050)


def test_new_suggestions_leave_a_photo_alone_once_it_is_touched(page, truths, server):
    ids = server.photos()
    drag(page, 200, 120, 280, 190)
    server.save(ids["1.png"], [truths["1.png"]])
    expect(page.locator("#suggest")).to_be_visible(timeout=TRAINING)
    expect(page.locator(".box")).to_have_count(1)
    page.keyboard.press("r")
    expect(page.locator(".box.suggested").first).to_be_visible()
    expect(page.locator(".box:not(.suggested)")).to_have_count(1)


def test_photos_can_be_empty_skipped_unreadable_and_gone_back_to(page, tmp_path):
    (tmp_path / "3.png").write_bytes(b"words")
    page.uncheck("#teach-first")
    expect(page.locator("#accept")).to_contain_text("Nothing here")
    assert [leave(page), leave(page, "s"), leave(page)] == ["1.png", "2.png", "4.png"]
    project = Project(tmp_path / "boxes.json")
    assert (list(project.confirmed.sheets), project.state("1.png")) == (
        ["0.png", "2.png"],
        "skipped",
    )
    page.get_by_label("0.png: Confirmed").click()
    expect(showing(page, "0.png").locator("#photo-state")).to_have_text("Confirmed")
    assert leave(page, "ArrowRight") == "1.png"


def test_a_second_tab_loses_no_box(page, visit, server, tmp_path):
    other = showing(visit(server.url), "0.png")
    drag(page, 20, 30, 90, 100)
    leave(page)
    drag(other, 150, 30, 250, 100)
    expect(other.locator("#error")).to_contain_text("changed in another tab")
    expect(other.locator("#saved")).to_have_text("Not saved")
    other.click("text=Add mine to them")
    boxes = [mark.box for mark in on_disk(other, tmp_path)]
    assert boxes == [near(20, 30, 90, 100), near(150, 30, 250, 100)]


def test_a_full_disk_is_shown_and_the_edit_is_saved_when_there_is_room(page, server, tmp_path):
    process, no_limit = psutil.Process(server.process.pid), resource.RLIM_INFINITY
    process.rlimit(psutil.RLIMIT_FSIZE, (10, no_limit))
    drag(page, 20, 30, 90, 100)
    page.keyboard.press("Enter")
    expect(page.locator("#error")).to_contain_text("Cannot write")
    expect(showing(page, "0.png").locator("#saved")).to_have_text("Not saved")
    process.rlimit(psutil.RLIMIT_FSIZE, (no_limit, no_limit))
    assert on_disk(page, tmp_path)[0].box == near(20, 30, 90, 100)
    expect(page.locator("#problem")).to_be_hidden()


def test_the_page_outlives_a_killed_server(visit, truths, tmp_path):
    with labelling(tmp_path, port=(port := free_port())) as server:
        page = showing(visit(server.url), "0.png")
        server.process.kill()
    drag(page, 20, 30, 90, 100)
    expect(page.locator("#error")).to_contain_text("not saved. The server cannot be reached")
    with labelling(tmp_path, port=port):
        assert on_disk(page, tmp_path)[0].box == near(20, 30, 90, 100)
        expect(page.locator("#problem")).to_be_hidden()


def test_it_works_by_touch(visit, server, tmp_path):
    page = showing(visit(server.url, **PHONE), "0.png")
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    touch(page, (on_screen(page, 20, 30), on_screen(page, 120, 130)))
    page.touchscreen.tap(*on_screen(page, 50, 50))
    touch(page, (on_screen(page, 125, 135), on_screen(page, 145, 155)))
    assert on_disk(page, tmp_path)[0].box == near(20, 30, 140, 150)
    width = page.locator("#frame").bounding_box()["width"]
    middle = [on_screen(page, x, 100) for x in (130, 110, 170, 190)]
    touch(page, middle[:2], middle[2:])
    assert page.locator("#frame").bounding_box()["width"] == pytest.approx(2 * width, rel=0.05)
    expect(page.locator(".box")).to_have_count(1)
    page.tap("#accept")
    expect(page.locator("#progress")).to_contain_text("1 of 5")
