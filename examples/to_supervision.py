"""python examples/to_supervision.py photo.jpg annotated.jpg"""

import sys

import numpy as np
import supervision as sv
from PIL import Image

import hmax
from hmax.images import read_rgb


def to_detections(result: hmax.Result) -> sv.Detections:
    """Class ids number the model's labels in alphabetical order."""
    labels = sorted(verdict.label for verdict in result.labels)
    found = result.detections
    corners = [(f.box.x_min, f.box.y_min, f.box.x_max, f.box.y_max) for f in found]
    return sv.Detections(
        xyxy=np.array(corners, np.float32).reshape(-1, 4),
        confidence=np.array([f.confidence for f in found], np.float32),
        class_id=np.array([labels.index(f.label) for f in found], int),
        data={"class_name": np.array([f.label for f in found], str)},
    )


if __name__ == "__main__":
    picture = Image.fromarray(read_rgb(sys.argv[1]))  # upright, as the boxes are
    detections = to_detections(hmax.load().detect(picture))
    picture = sv.BoxAnnotator().annotate(picture, detections)
    sv.LabelAnnotator().annotate(picture, detections).save(sys.argv[2])
    print(*detections["class_name"])
