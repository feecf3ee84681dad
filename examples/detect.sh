#!/bin/sh
# sh examples/detect.sh photo.jpg [URL]
curl --silent --show-error --fail-with-body \
    --header "Authorization: Bearer $HMAX_API_KEY" \
    --data-binary "@$1" \
    "${2:-http://127.0.0.1:8000}/v1/detect?min_confidence=0.5"
