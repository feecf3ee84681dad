import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.traffic import post
from tests.images.pictures import picture, saved


@pytest.fixture(scope="module")
def browser():
    """The Chromium on PATH, or the one that HMAX_CHROMIUM names."""
    program = os.environ.get("HMAX_CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test if it raises, breaks its policy or calls another host."""
    faults, pages = [], []

    def visit(url, **device):
        page = browser.new_page(**device)
        pages.append(page)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda note: "Content Security" in note.text and faults.append(note))
        page.on("request", lambda request: url not in request.url and faults.append(request.url))
        page.goto(url)
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def car(tmp_path):
    picture().resize((400, 240)).save(tmp_path / "car.jpg", quality=95)
    return tmp_path / "car.jpg"


@pytest.fixture(scope="session")
def detections():
    """Requests that each have another answer."""
    sizes = [(300 + 20 * step, 180 + 12 * step) for step in range(12)]
    return [post("/v1/detect", saved(picture().resize(size), "JPEG")) for size in sizes]
