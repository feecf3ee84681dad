"""NanoDet-m (RangiLyu; Apache 2.0) on ncnn, with the files from `nihui/ncnn-assets`."""

from pathlib import Path

import cv2
import ncnn
import numpy as np
from scipy.special import softmax

from hmax.detections import ByLabel, Detections
from hmax.models.nms import nms
from hmax.types import Pixels

_SIDE, _STRIDES, _BINS = 320, (8, 16, 32), 8
_OUTPUTS = ("792", "795"), ("814", "817"), ("836", "839")  # scores and box sides, for each stride
_MEAN, _DEVIATION = (103.53, 116.28, 123.675), np.array([57.375, 57.12, 58.395])  # BGR
_CLASSES = {"person": 0, "bicycle": 1, "car": 2}  # of COCO's
USUAL_THRESHOLD = 0.4


class NanoDet:
    def __init__(self, folder: Path) -> None:
        self._net = ncnn.Net()
        self._net.opt.num_threads = 1
        self._net.load_param(str(folder / "nanodet_m.param"))
        self._net.load_model(str(folder / "nanodet_m.bin"))

    def detect(self, rgb: Pixels, least: float = USUAL_THRESHOLD) -> ByLabel:
        height, width = rgb.shape[:2]
        scale = _SIDE / max(width, height)
        small = cv2.resize(rgb, (round(width * scale), round(height * scale)))
        image = ncnn.Mat.from_pixels(small, ncnn.Mat.PixelType.PIXEL_RGB2BGR, *small.shape[1::-1])
        image.substract_mean_normalize(_MEAN, (1 / _DEVIATION).tolist())
        padding = 0, _SIDE - image.h, 0, _SIDE - image.w
        boxes, scores = [], []
        with self._net.create_extractor() as run:
            run.input(
                "input.1",
                ncnn.copy_make_border(image, *padding, ncnn.BorderType.BORDER_CONSTANT, 0),
            )
            for stride, names in zip(_STRIDES, _OUTPUTS, strict=True):
                chances, bins = (np.array(run.extract(name)[1]) for name in names)
                chances = chances[:, list(_CLASSES.values())]
                cells = np.flatnonzero(chances.max(axis=1) > least)
                reaches = softmax(bins[cells].reshape(-1, 4, _BINS), axis=2) @ np.arange(_BINS)
                centres = np.column_stack(np.divmod(cells, _SIDE // stride)[::-1]) + 0.5
                boxes.append((np.tile(centres, 2) + reaches * [-1, -1, 1, 1]) * stride / scale)
                scores.append(chances[cells])
        corners, found = np.concatenate(boxes).clip(0, [width, height] * 2), {}
        for label, own in zip(_CLASSES, np.concatenate(scores).T, strict=True):
            kept = nms(corners, own, iou=0.45)
            kept = kept[own[kept] > least]
            found[label] = Detections(corners[kept], own[kept], confidences=own[kept])
        return found
