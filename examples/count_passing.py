"""hmax detect rtsp://camera/stream --min-confidence 0.1 | python examples/count_passing.py

Counts what crosses the middle of the picture, in a camera's stream or a video. The tracker takes
the faint boxes too, to keep a track through a bad frame. It needs `pip install trackers`.
"""

import json
import sys
from collections import Counter

import numpy as np
import supervision as sv
from trackers import ByteTrackTracker

tracker = ByteTrackTracker(track_activation_threshold=0.5, high_conf_det_threshold=0.4)
gate, counts = None, Counter[str]()

for line in map(json.loads, sys.stdin):
    if "error" in line:
        sys.exit(line["error"])
    if gate is None:
        top, bottom = (sv.Point(line["width"] / 2, y) for y in (0, line["height"]))
        gate = sv.LineZone(top, bottom, [sv.Position.CENTER], minimum_crossing_threshold=2)
    found, labels = line["detections"], sorted(verdict["label"] for verdict in line["labels"])
    detections = sv.Detections(
        xyxy=np.array([list(one["box"].values()) for one in found]).reshape(-1, 4),
        confidence=np.array([one["confidence"] for one in found]),
        class_id=np.array([labels.index(one["label"]) for one in found], int),
    )
    tracked = tracker.update(detections, timestamp=line["time"])  # a live source may skip frames
    tracked = tracked[tracked.tracker_id >= 0]
    for side, has_crossed in zip(("right", "left"), gate.trigger(tracked), strict=True):
        for class_id in tracked.class_id[has_crossed]:
            counts[event := f"{labels[class_id]} to the {side}"] += 1
            print(f"{line['time']:.1f} s: {event}, {counts[event]} so far", flush=True)
