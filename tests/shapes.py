"""Drawn objects on cluttered ground, as crops and as scenes with known boxes."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from hmax.boxes import iou
from hmax.datasets import Dataset, Sample

CROP = 64
FIXTURES = Path(__file__).parent / "fixtures"


def ground(rng, height, width):
    coarse = rng.uniform(90, 170, (height // 16 + 2, width // 16 + 2))
    image = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    for _ in range(height * width // 1200):
        start = rng.integers((width, height))
        end = start + rng.integers(-20, 21, 2)
        cv2.line(image, start.tolist(), end.tolist(), rng.uniform(40, 220), 2)
    return (image + rng.normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8)


def draw(image, shape, x, y, side):
    """A `face`, `house` or `star` in the square from x, y."""

    def at(*shares):
        return np.rint(np.reshape(shares, (-1, 2)) * side + (x, y)).astype(np.int32)

    def disc(across, down, radius, shade):
        cv2.circle(
            image, at(across, down)[0].tolist(), round(radius * side), shade, -1, cv2.LINE_AA
        )

    if shape == "face":
        disc(0.5, 0.5, 0.44, 235)
        disc(0.33, 0.38, 0.08, 20)
        disc(0.67, 0.38, 0.08, 20)
        cv2.fillPoly(image, [at(0.28, 0.62, 0.72, 0.62, 0.5, 0.8)], 20, cv2.LINE_AA)
    elif shape == "house":
        walls = at(0.12, 0.92, 0.12, 0.45, 0.5, 0.06, 0.88, 0.45, 0.88, 0.92)
        cv2.fillPoly(image, [walls], 25, cv2.LINE_AA)
        cv2.fillPoly(image, [at(0.4, 0.5, 0.6, 0.5, 0.6, 0.85, 0.4, 0.85)], 230, cv2.LINE_AA)
    else:
        angles, radii = np.arange(10) * np.pi / 5, np.tile([0.47, 0.18], 5)
        points = 0.5 + radii[:, None] * np.column_stack([np.sin(angles), -np.cos(angles)])
        cv2.fillPoly(image, [at(*points.ravel())], 240, cv2.LINE_AA)
    return image


def crop(rng, shape):
    image = ground(rng, CROP, CROP)
    if shape == "background":
        return image
    return draw(image, shape, *rng.uniform(-1.5, 1.5, 2), CROP * rng.uniform(0.96, 1.02))


def write_crops(root, seed=0, **counts):
    """A folder per class, such as `face=10, background=20`."""
    rng = np.random.default_rng(seed)
    for shape, count in counts.items():
        (root / shape).mkdir(parents=True)
        for index in range(count):
            Image.fromarray(crop(rng, shape)).save(root / shape / f"{index}.png")
    return root


def scene(seed, *objects, height=200, width=300):
    """An image with objects of (shape, x, y, side), and their (n, 4) boxes."""
    image = ground(np.random.default_rng(seed), height, width)
    for shape, x, y, side in objects:
        draw(image, shape, x, y, side)
    boxes = [(x, y, x + side, y + side) for _, x, y, side in objects]
    return image, np.array(boxes, np.float32).reshape(-1, 4)


def scenes(root, count, *shapes):
    """A data set of photos with boxes. Two in three have an object."""
    rng, samples = np.random.default_rng(1), []
    root.mkdir(exist_ok=True)
    for index in range(count):
        labels = (shapes[index // 3 % len(shapes)],) if index % 3 else ()
        place = rng.integers(100), rng.integers(50), rng.integers(60, 100)
        image, boxes = scene(
            1000 + index, *[(label, *place) for label in labels], height=150, width=200
        )
        Image.fromarray(image).save(root / f"{index}.png")
        never = np.zeros(len(boxes), np.bool_)
        samples.append(
            Sample(root / f"{index}.png", 200, 150, boxes, labels, never, never, frozenset(shapes))
        )
    return Dataset(tuple(samples), shapes)


def boxes_of(result):
    corners = [list(found.box.model_dump().values()) for found in result.detections]
    return np.array(corners).reshape(-1, 4)


def assert_finds(result, truth, overlap=0.5):
    """The best detections are the true boxes, one each."""
    found = boxes_of(result)[: len(truth)]
    assert len(found) == len(truth)
    assert (iou(found, truth).max(axis=0) >= overlap).all(), (found, truth)


def texture(seed, height, width):
    """Blobs, fine noise and a flat corner."""
    rng = np.random.default_rng(seed)
    blobs = cv2.resize(
        rng.uniform(30, 220, (7, 9)).astype(np.float32),
        (width, height),
        interpolation=cv2.INTER_CUBIC,
    )
    image = blobs + rng.normal(0, 15, (height, width))
    image[: height // 3, : width // 3] = 90
    return image.clip(0, 255).astype(np.uint8)


def sample(path, boxes=(), labels=None, ignored=None, size=(300, 200)):
    """A sample that annotates `face` and its other labels. It need not be on disk."""
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    labels, never = tuple(labels or ["face"] * len(boxes)), np.zeros(len(boxes), np.bool_)
    flags = never if ignored is None else np.array(ignored)
    return Sample(Path(path), *size, boxes, labels, flags, never, frozenset({"face", *labels}))


RED, GREEN = (230, 60, 60), (40, 157, 60)  # equally bright


def lamps(seed):
    """A colour image with a red disc, a green one and a grey one, and the first two's boxes."""
    rng = np.random.default_rng(seed)
    image, boxes = np.dstack([ground(rng, 120, 240)] * 3), []
    for third, colour in zip(rng.permutation(3), (RED, GREEN, (111,) * 3), strict=True):
        x, y, radius = rng.integers((80 * third + 30, 30, 18), (80 * third + 50, 90, 26)).tolist()
        cv2.circle(image, (x, y), radius + 2, (10, 10, 10), -1, cv2.LINE_AA)
        cv2.circle(image, (x, y), radius, colour, -1, cv2.LINE_AA)
        boxes.append([x - radius, y - radius, x + radius, y + radius])
    return image, np.array(boxes[:2], np.float32)


def lamp_scenes(root, count):
    samples = []
    for index in range(count):
        image, boxes = lamps(1000 + index)
        Image.fromarray(image).save(root / f"{index}.png")
        samples.append(sample(root / f"{index}.png", boxes, ["red", "green"], size=(240, 120)))
    return Dataset(tuple(samples), ("green", "red"))


def lamp_video(root):
    """One frame, `lamps(0)`."""
    video = cv2.VideoWriter(str(root / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (240, 120))
    video.write(lamps(0)[0][..., ::-1])
    video.release()
    return root / "a.avi"
