"""The output formats of `hmax detect`: each turns lines into text, a piece at a time."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from hmax.batch.items import Line
from hmax.batch.searching import Search
from hmax.files import relative_path

_ONE_SCALE_RATIO = 1.25  # a size range this narrow is UIUC's single-scale task


def json_lines(lines: Iterable[Line], search: Search, output: Path | None) -> Iterator[str]:
    """A result, or an error, a line."""
    return map(json.dumps, lines)


def coco(lines: Iterable[Line], search: Search, output: Path | None) -> Iterator[str]:
    """One COCO data set, whose annotations carry the confidence as `score`.

    CVAT needs `segmentation`, and names a video's frames `frame_000012`.
    """
    category_ids = {label: number for number, label in enumerate(search.model.labels, 1)}
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, line in enumerate(lines, 1):
        if "error" in line:
            continue
        facts: Line = {
            key: line[key] for key in ("width", "height", "frame", "time") if key in line
        }
        name = Path(line["image"]).as_posix()
        if output:
            name = relative_path(name, output.parent)
        if "frame" in line:
            facts["video"], name = name, f"{name}/frame_{line['frame']:06}.png"
        images.append({"id": image_id, "file_name": name, **facts})
        for found in line["detections"]:
            x_min, y_min, x_max, y_max = found["box"].values()
            width, height = round(x_max - x_min, 2), round(y_max - y_min, 2)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": category_ids[found["label"]],
                    "bbox": [x_min, y_min, width, height],
                    "area": round(width * height, 2),
                    "segmentation": [],
                    "iscrowd": 0,
                    "score": found["confidence"],
                }
            )
    yield json.dumps(
        {
            "info": {"model": search.model.name, "model_version": search.model.version},
            "images": images,
            "categories": [{"id": number, "name": name} for name, number in category_ids.items()],
            "annotations": annotations,
        }
    )


def uiuc(lines: Iterable[Line], search: Search, output: Path | None) -> Iterator[str]:
    """`n: (row,column,width) ...`; at a single scale, `(row,column)`. A failure has no boxes."""
    low, high = search.options.min_size, search.options.max_size
    one_scale = low is not None and high is not None and high <= _ONE_SCALE_RATIO * low
    template = " ({0},{1})" if one_scale else " ({0},{1},{2})"
    for position, line in enumerate(lines):
        boxes = (found["box"].values() for found in line.get("detections", ()))
        locations = "".join(
            template.format(round(top), round(left), round(right - left))
            for left, top, right, _ in boxes
        )
        numbered = re.fullmatch(r"test-(\d+)", Path(line["image"]).stem)
        yield f"{numbered[1] if numbered else position}:{locations}"


FORMATS: dict[str, Callable[[Iterable[Line], Search, Path | None], Iterator[str]]] = {
    "jsonl": json_lines,
    "coco": coco,
    "uiuc": uiuc,
}
