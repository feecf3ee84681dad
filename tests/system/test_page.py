"""The page at `/`, in Chromium."""

import base64
import io
import itertools
import json
import subprocess

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import hmax
from benchmarks.serving import serving
from tests.images.pictures import picture, rotated, saved
from tests.system.processes import free_port

MARKUP = "<img src=x onerror=alert(1)>"
PHOTO = saved(picture(), "JPEG", quality=95)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    odd = hmax.load("uiuc-car").with_card(labels=[MARKUP], description=MARKUP)
    odd.save(store / "odd.safetensors")
    with serving("--model-store", store, "--default-model", "uiuc-car") as server:
        yield server


@pytest.fixture
def page(visit, server):
    page = visit(server.url)
    expect(page.locator("#about")).to_be_visible()
    return page


def upload(content=PHOTO, name="car.jpg"):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def pick(page, *file):
    page.set_input_files("#file", upload(*file))


def shown_json(page):
    return json.loads(page.text_content("#json"))


def hand_over(page, way):
    page.evaluate(
        """([way, encoded]) => {
            const data = new DataTransfer();
            data.items.add(new File([Uint8Array.from(atob(encoded), (c) => c.charCodeAt(0))], "a"));
            const init = {dataTransfer: data, clipboardData: data, bubbles: true};
            const Kind = way === "drop" ? DragEvent : ClipboardEvent;
            document.body.dispatchEvent(new Kind(way, init));
        }""",
        [way, base64.b64encode(PHOTO).decode()],
    )


@pytest.mark.parametrize("way", ["drop", "paste"])
def test_a_photo_can_be_dropped_or_pasted(page, way):
    hand_over(page, way)
    expect(page.locator(".box")).to_contain_text(["car"])
    expect(page.locator("#status")).to_contain_text(" ms")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", [3, 6])
def test_boxes_sit_right_on_a_rotated_photo(page, kind, orientation):
    file = rotated(picture(), orientation, kind)
    pick(page, file)
    expect(page.locator(".box")).to_be_visible()
    box, photo = (page.locator(selector).bounding_box() for selector in (".box", "#photo"))
    (found,) = hmax.load("uiuc-car").detect(file).detections
    left, top = box["x"] - photo["x"], box["y"] - photo["y"]
    corners = np.array([left, top, left + box["width"], top + box["height"]]) * 200 / photo["width"]
    assert corners == pytest.approx(list(dict(found.box).values()), abs=0.5)
    seen = Image.open(io.BytesIO(page.locator("#photo").screenshot())).convert("L")
    assert abs(np.asarray(seen.resize((200, 120)), int) - picture()).mean() < 12


def test_each_label_has_its_own_threshold_until_the_slider_moves(page):
    page.click("#sample")
    expect(page.locator("#findings")).to_be_visible()
    by_default = page.locator(".box").count()
    assert "min_confidence" not in page.locator("#curl").text_content()
    page.fill("#confidence", "0")
    assert page.locator(".box").count() > by_default > 0
    page.click("#own-thresholds")
    assert page.locator(".box").count() == by_default
    expect(page.locator("#confidence-value")).to_have_text("0.50")


def test_the_slider_filters_at_once_and_curl_gives_the_same(page, tmp_path):
    page.fill("#confidence", "1")
    page.click("#sample")
    expect(page.locator("#findings")).to_be_visible()
    before = page.locator(".box").count()
    requests = []
    page.on("request", lambda request: requests.append(request))
    page.fill("#confidence", "0")
    assert page.locator(".box").count() == len(shown_json(page)["detections"]) > before
    assert requests == []

    name = "it's $(touch hacked) `x`.jpg"
    (tmp_path / name).write_bytes(PHOTO)
    pick(page, PHOTO, name)
    expect(page.locator("#status")).to_contain_text(name)
    printed = subprocess.check_output(["sh", "-c", page.text_content("#curl")], cwd=tmp_path)
    assert json.loads(printed)["detections"] == shown_json(page)["detections"]
    assert not (tmp_path / "hacked").exists()


def test_labels_and_file_names_stay_text(page):
    page.select_option("#model", "odd")
    page.check("#explain")
    pick(page, PHOTO, MARKUP)
    for selector in (".box", "#detections", "#verdicts", "#status", "#description", "#why-title"):
        expect(page.locator(selector)).to_contain_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0


def test_an_error_is_plain_and_clears_the_last_result(page):
    pick(page)
    expect(page.locator(".box")).to_be_visible()
    pick(page, b"words", "notes.txt")
    expect(page.get_by_role("alert")).to_contain_text("is not an image")
    expect(page.locator(".box")).to_be_hidden()
    pick(page)
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator(".box")).to_be_visible()


def test_every_model_answers_and_explains(page):
    page.check("#explain")
    page.fill("#confidence", "0")
    pick(page, saved(picture().resize((400, 240)), "JPEG"))
    for name in page.locator("#model option").all_text_contents():
        with page.expect_response(lambda reply, name=name: f"explain?model={name}&" in reply.url):
            page.select_option("#model", name)
        expect(page.locator("#prototypes button").first).to_be_visible()
        assert shown_json(page)["model"] == name
        drawn = np.asarray(Image.open(io.BytesIO(page.locator("#map").screenshot())).convert("RGB"))
        red, green, _ = drawn.astype(int).T
        assert (red - green > 60).sum() > 100  # strokes, in a colour that no box has
    page.uncheck("#explain")
    expect(page.locator("#map")).to_be_hidden()


def test_it_works_by_keyboard(page):
    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab does not reach {selector}")

    two_cars = saved(Image.fromarray(np.hstack([picture()] * 2)), "PNG")
    page.on("filechooser", lambda chooser: chooser.set_files(upload(two_cars)))
    page.wait_for_timeout(500)  # Playwright starts to catch choosers in the background
    tab_to("#choose")
    page.keyboard.press("Enter")
    expect(page.locator(".box")).to_have_count(2)
    tab_to("#confidence")
    page.keyboard.press("Home")
    tab_to("#explain")
    page.keyboard.press("Space")
    tab_to("#detections li:nth-child(2) button")
    page.keyboard.press("Enter")
    second = shown_json(page)["detections"][1]
    expect(page.locator("#detections button").nth(1)).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#why-title")).to_contain_text(f"{second['confidence']:.8f}"[:4])
    expect(page.locator("#why-score")).to_contain_text(f"{second['score']:.2f}")
    tab_to("#prototypes button")


def test_it_fits_a_phone(visit, server):
    page = visit(server.url, viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True)
    page.tap("#explain")
    page.tap("#sample")
    expect(page.locator("#why")).to_be_visible()
    page.locator("#detections button").last.tap()
    expect(page.locator("#close-up")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_it_asks_for_the_key(visit):
    with serving("--default-model", "uiuc-car", HMAX_API_KEY="clé") as server:
        page = visit(server.url)
        pick(page)
        page.fill("#key", "wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("The API key is wrong.")
        page.fill("#key", "clé")
        page.keyboard.press("Enter")
        expect(page.locator(".box")).to_be_visible()
        expect(page.locator("#curl")).to_contain_text("Bearer $HMAX_API_KEY")
        assert "clé" not in page.content()


def test_it_keeps_the_photo_while_the_server_is_down_and_goes_on_by_itself(visit):
    with serving(port=(port := free_port())) as server:
        page = visit(server.url)
        pick(page)
        expect(page.locator(".box")).to_be_visible()
    for act in (lambda: page.click("#sample"), lambda: page.select_option("#model", "uiuc-car")):
        act()
        expect(page.get_by_role("alert")).to_have_text("The server cannot be reached.")
        expect(page.locator("#retry")).to_be_visible()
        expect(page.locator("#photo")).to_be_visible()
    expect(page.locator("#findings")).to_be_hidden()
    with serving(port=port):
        expect(page.locator(".box")).to_be_visible()
        expect(page.get_by_role("alert")).to_be_hidden()
        assert shown_json(page)["model"] == "uiuc-car"


def test_a_file_may_be_renamed_once_it_is_open(page, car):
    page.set_input_files("#file", car)
    expect(page.locator(".box")).to_be_visible()
    car.rename(car.with_name("other.jpg"))
    page.select_option("#model", "odd")
    expect(page.locator(".box")).to_contain_text(MARKUP)


def test_captions_do_not_cover_each_other_and_the_chosen_one_shows(page):
    page.select_option("#model", "street-ebim")
    page.fill("#confidence", "0")
    page.click("#sample")
    page.locator("#detections button").last.click()
    expect(page.locator(".box.chosen span")).to_be_visible()
    captions = [one.bounding_box() for one in page.locator(".box span:visible").all()]
    assert len(captions) > 5
    for a, b in itertools.combinations(captions, 2):
        gaps = (
            max(a[at] - b[at] - b[side], b[at] - a[at] - a[side])
            for at, side in (("x", "width"), ("y", "height"))
        )
        assert max(gaps) > -0.1


def test_a_box_shows_at_the_confidence_that_it_states(page):
    pick(page)
    stated = page.locator("#detections .value").text_content()
    page.fill("#confidence", f"{float(stated):g}")
    expect(page.locator(".box")).to_have_count(1)


def test_the_slider_and_its_number_agree_after_going_back(page):
    page.fill("#confidence", "0.9")
    page.click("text=API reference")
    page.go_back()
    expect(page.locator("#about")).to_be_visible()
    assert float(page.input_value("#confidence")) == float(page.text_content("#confidence-value"))


def test_the_command_for_the_sample_or_a_pasted_picture_runs(page, tmp_path):
    def answer():
        printed = subprocess.check_output(["sh", "-c", page.text_content("#curl")], cwd=tmp_path)
        return json.loads(printed)["detections"]

    page.click("#sample")
    expect(page.locator("#findings")).to_be_visible()
    assert answer() == shown_json(page)["detections"] != []
    hand_over(page, "paste")
    with page.expect_download() as download:
        page.click("#save-pasted")
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert answer() == shown_json(page)["detections"]


def test_a_photo_that_only_xmp_turns_is_shown_as_it_was_searched(page):
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="3"/></x:xmpmeta>'
    pick(page, saved(picture().rotate(180), "JPEG", quality=95, xmp=xmp))
    expect(page.locator(".box")).to_be_visible()
    seen = Image.open(io.BytesIO(page.locator("#photo").screenshot())).convert("L")
    assert abs(np.asarray(seen.resize((200, 120)), int) - picture()).mean() < 12


def test_messages_name_the_cause_in_plain_words(page):
    pick(page, b"P5 wide tall 255 ", "a.pgm")
    expect(page.get_by_role("alert")).to_have_text("The file is cut off or damaged.")
    pick(page, saved(picture().resize((20, 12)), "PNG"))
    expect(page.locator("#nothing")).to_contain_text("20×12 pixels is too small for this model")


def test_the_reference_needs_no_other_host_and_can_send_a_photo(page):
    page.click("text=API reference")
    page.click("#detect summary")
    page.set_input_files("#detect input[type=file]", upload())
    page.get_by_label("min_confidence").first.fill("0.3")
    page.click("#detect button")
    expect(page.locator("#detect pre")).to_contain_text('"label": "car"')
