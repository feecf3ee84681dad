"""The crop task of the EBIM paper's table 2, as folders that `hmax train` and `evaluate` read."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from hmax.features.cutting import cut
from hmax.images import read_grey

TASKS = ("car", "pedestrian", "bicycle")
SIDE = 128


def write_crops(data: Path, root: Path) -> None:
    """Cut `crops.csv` into `root/TASK/SPLIT/CLASS/`, where the class is the task or background."""
    by_image = defaultdict(list)
    with (data / "crops.csv").open(newline="") as table:
        for number, row in enumerate(csv.DictReader(table)):
            by_image[row["image"]].append((number, row))
    for image, rows in by_image.items():
        grey = read_grey(data / image)
        for number, row in rows:
            x, y, side = int(row["x"]), int(row["y"]), int(row["side"])
            label = row["task"] if row["positive"] == "1" else "background"
            folder = root / row["task"] / row["split"] / label
            folder.mkdir(parents=True, exist_ok=True)
            crop = cut(grey, np.array([x, y, x + side, y + side]), SIDE, SIDE)
            Image.fromarray(crop).save(folder / f"{Path(image).stem}-{number}.pgm")
