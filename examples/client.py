"""python examples/client.py photo.jpg [URL]"""

import os
import sys

import hmax

photo, *url = sys.argv[1:]

with hmax.Client(*url, api_key=os.environ.get("HMAX_API_KEY")) as remote:
    for found in remote.detect(photo, min_confidence=0.5).detections:
        print(found.label, f"{found.confidence:.2f}", found.box)
