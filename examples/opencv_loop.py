"""python examples/opencv_loop.py video.mp4, or 0 for the first camera"""

import sys

import cv2

import hmax

model = hmax.load()
capture = cv2.VideoCapture(int(sys.argv[1]) if sys.argv[1].isdecimal() else sys.argv[1])

while True:
    has_frame, bgr = capture.read()
    if not has_frame:
        break
    result = model.detect(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))  # hmax takes RGB
    print([found.label for found in result.detections])

capture.release()
