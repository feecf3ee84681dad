"""The page of `hmax label` in Chromium, on 10,000 photos of 12 megapixels.

uv run --group system python -m benchmarks.labelling_page
"""

import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.labeller import labelling
from benchmarks.labelling import photos_of, play
from hmax.datasets import Sample

_COUNT, _SIZE, _TURNS = 10_000, (4000, 3000), 12
# Playwright's own waiting looks only twice a second.
_FIRST_PHOTO = """() => new Promise((done) => {
    const look = () => document.querySelector("#photo[src]") ? done() : setTimeout(look, 10);
    look();
})"""
_TIME_TO_NEXT = """(act) => new Promise((done) => {
    const [start, before] = [performance.now(), document.getElementById("photo")];
    document.querySelector(act).click();
    const look = () => document.getElementById("photo") === before
        ? requestAnimationFrame(look)
        : setTimeout(() => done((performance.now() - start) / 1000));
    look();
})"""


def enlarged(name: str, folder: Path, count: int) -> dict[str, Sample]:
    """With grain, so that they take as long to decode as a camera's."""
    folder.mkdir()
    grain, truths = np.random.default_rng(0).normal(0, 4, (*_SIZE[::-1], 1)).astype(np.int16), {}
    for number, sample in enumerate(photos_of(name, count)):
        with Image.open(sample.path) as photo:
            pixels = np.asarray(photo.convert("RGB").resize(_SIZE)) + grain
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(
            folder / f"{number}.jpg", quality=90
        )
        boxes = sample.boxes * np.tile(np.divide(_SIZE, (sample.width, sample.height)), 2)
        truths[f"{number}.jpg"] = replace(sample, width=_SIZE[0], height=_SIZE[1], boxes=boxes)
    return truths


def draw_a_box(page: Page) -> None:
    page.keyboard.press("c")
    page.mouse.move(350, 250)
    page.mouse.down()
    page.mouse.move(500, 400)
    page.mouse.up()


def time_the_page(folder: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        with labelling(folder) as server:
            page.goto(server.url, wait_until="commit")
            page.evaluate(_FIRST_PHOTO)
            print(f"From the command to the first photo: {time.perf_counter() - start:.2f} s")
            for what, act in ("accepting", "#accept"), ("a thumbnail", "#thumbnails :last-child"):
                seconds = []
                for _ in range(_TURNS):
                    draw_a_box(page)
                    page.wait_for_timeout(1500)
                    if act != "#accept":
                        page.locator("#strip").evaluate("(strip) => strip.scrollLeft += 3000")
                        page.wait_for_timeout(1500)
                    seconds.append(page.evaluate(_TIME_TO_NEXT, act))
                print(f"After {what}: median {np.median(seconds):.2f} s, most {max(seconds):.2f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        truths = enlarged("cards", few := Path(scratch, "few"), 20)
        (many := Path(scratch, "many")).mkdir()
        for number in range(_COUNT):
            (many / f"IMG_{number:05}.jpg").hardlink_to(few / f"{number % len(truths)}.jpg")
        time_the_page(many)
        with labelling(few) as page:
            time.sleep(2)
            _, waits = play(page, truths)
        print(f"Learned suggestions: median {np.median(waits):.1f} s, most {max(waits):.1f}")


if __name__ == "__main__":
    main()
