"""What DINOv2 (Oquab et al., 2024) sees in each photo: the features that the dictionary learns."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from transformers import AutoModel

from hmax.images import read_rgb
from hmax.types import Array, Pixels

TEACHER = "facebook/dinov2-small"
COMPONENTS = 128
MEAN, DEVIATION = np.float32([123.7, 116.3, 103.5]), np.float32([58.4, 57.1, 57.4])  # ImageNet's

_PATCH, _PATCHES = 14, 24
_PHOTOS_A_FILE, _BATCH = 200, 4


def teacher_features(paths: Sequence[Path], folder: Path) -> Array:
    """(photos, 24, 24, COMPONENTS) float16 principal components, with a mean variance of 1.

    Finished parts are kept in `folder`, so a run that was stopped goes on from there.
    """
    parts = []
    for start in range(0, len(paths), _PHOTOS_A_FILE):
        file = folder / f"teacher-{start}.npy"
        if not file.exists():
            np.save(draft := folder / "draft.npy", _describe(paths[start : start + _PHOTOS_A_FILE]))
            draft.replace(file)
        parts.append(np.load(file, mmap_mode="r"))
    some = np.concatenate([part[:, 1::5, 1::5].reshape(-1, part.shape[-1]) for part in parts])
    mean = some.mean(axis=0, dtype=np.float32)
    variances, axes = np.linalg.eigh(np.cov(some - mean, rowvar=False))
    # Half whitened, so that the few strongest components do not decide the loss.
    variances, axes = variances[-COMPONENTS:], axes[:, -COMPONENTS:]
    projection = np.float32(axes * variances**-0.25 / np.sqrt(np.sqrt(variances).mean()))
    return np.concatenate([((part - mean) @ projection).astype(np.float16) for part in parts])


@torch.inference_mode()
def _describe(paths: Sequence[Path]) -> Array:
    teacher = AutoModel.from_pretrained(TEACHER, dtype=torch.bfloat16).eval()
    photos = torch.from_numpy(np.stack([_squashed(read_rgb(path)) for path in paths]))
    tokens = [
        teacher(batch.permute(0, 3, 1, 2).bfloat16()).last_hidden_state[:, 1:]
        for batch in photos.split(_BATCH)
    ]
    return torch.cat(tokens).half().reshape(len(paths), _PATCHES, _PATCHES, -1).numpy()


def _squashed(photo: Pixels) -> Array:
    side = _PATCH * _PATCHES
    return (cv2.resize(photo, (side, side), interpolation=cv2.INTER_AREA) - MEAN) / DEVIATION
