"""OpenCV's pretrained HOG people detector, which OpenCV 5 lacks. `speed` runs this on its own.

Arguments: an .npz of grey images, and the smallest size. Prints each image's time and boxes.
"""

import json
import sys
import time

import cv2
import numpy as np

_PERSON = np.array([40, 96])  # in the window of 64×128


def main() -> None:
    cv2.setNumThreads(1)
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(cv2.HOGDescriptor.getDefaultPeopleDetector())
    zoom = np.sqrt(_PERSON.prod()) / float(sys.argv[2])
    for grey in np.load(sys.argv[1]).values():
        start = time.perf_counter()
        enlarged = cv2.resize(grey, None, fx=zoom, fy=zoom)
        windows, scores = hog.detectMultiScale(enlarged, hitThreshold=-0.3, padding=(16, 16))
        seconds = time.perf_counter() - start
        windows = np.reshape(windows, (-1, 4)) / zoom
        centres, halves = windows[:, :2] + windows[:, 2:] / 2, windows[:, 2:] * _PERSON / (128, 256)
        boxes = np.hstack([centres - halves, centres + halves]).tolist()
        print(json.dumps({"seconds": seconds, "boxes": boxes, "scores": np.ravel(scores).tolist()}))


if __name__ == "__main__":
    main()
