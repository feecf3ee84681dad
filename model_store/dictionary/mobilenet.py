"""MobileNetV4-Conv-Small's weights (Qin et al., 2024; Wightman's timm, Apache 2.0) as layers."""

from functools import cache

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from model_store.dictionary.student import Start, Student

SOURCE = "timm/mobilenetv4_conv_small.e2400_r224_in1k"

_MEAN, _DEVIATION = torch.tensor([123.7, 116.3, 103.5]), torch.tensor([58.4, 57.1, 57.4])
_BLOCKS = 6  # in each deep stage


@cache
def _arrays() -> dict[str, Tensor]:
    return load_file(hf_hub_download(SOURCE, "model.safetensors"))


def folded(convolution: str, norm: str) -> Start:
    """A convolution's weights and biases, with its batch normalisation folded in."""
    arrays = _arrays()
    gain = arrays[f"{norm}.weight"] / (arrays[f"{norm}.running_var"] + 1e-5).sqrt()
    biases = arrays[f"{norm}.bias"] - gain * arrays[f"{norm}.running_mean"]
    return arrays[f"{convolution}.weight"] * gain[:, None, None, None], biases


def first_filters() -> Start:
    """Its 3×3 filters as 4×4 ones, for pixels as `as_input` scales them."""
    weights, biases = folded("conv_stem", "bn1")
    biases = biases + weights.sum((2, 3)) @ ((128 - _MEAN) / _DEVIATION)
    return functional.pad(weights * (64 / _DEVIATION)[:, None, None], (0, 1, 0, 1)), biases


def first_pools(count: int) -> list[tuple[Start, Start]]:
    """Its second layer as a sum of weighted pools, each with the match that mixes its channels.

    The pools of a channel are the principal components of the 3×3 weights that read it.
    """
    weights, biases = folded("blocks.0.0.conv", "blocks.0.0.bn1")
    mixing, strengths, pools = torch.linalg.svd(weights.flatten(2).transpose(0, 1), False)
    return [
        (
            (pools[:, rank].reshape(-1, 1, 3, 3), torch.zeros(len(pools))),
            (
                (mixing[..., rank].T * strengths[:, rank])[..., None, None].contiguous(),
                biases / count,
            ),
        )
        for rank in range(count)
    ]


def add_plain_stage(student: Student, stage: int) -> int:
    """Stage 0 or 1: a 3×3 match that halves the map, and a 1×1 match."""
    for block, (side, step) in enumerate([(3, 2), (1, 1)]):
        start = folded(f"blocks.{stage}.{block}.conv", f"blocks.{stage}.{block}.bn1")
        shape = {"channels": len(start[1]), "side": side, "step": step}
        last = student.add("match", start, rectified=True, **shape)
    return last


def add_deep_stage(student: Student, stage: int) -> int:
    """Stage 2 or 3: blocks that widen the map, pool each channel, and narrow it again."""
    last = len(student.specs)
    for block in range(_BLOCKS):
        entry = last
        for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
            name = f"blocks.{stage}.{block}.{part}"
            if f"{name}.conv.weight" in _arrays():
                weights, biases = folded(f"{name}.conv", f"{name}.bn")
                last = student.add(
                    "weighted_pool" if part.startswith("dw") else "match",
                    (weights, biases),
                    channels=len(biases),
                    side=weights.shape[-1],
                    step=2 if block == 0 and part == "dw_mid" else 1,
                    rectified=part in ("pw_exp", "dw_mid"),
                    adds=entry if block and part == "pw_proj" else None,
                )
    return last


def whole() -> tuple[Student, list[int]]:
    """The network up to its classifier, and its maps at steps of 8, 16 and 32 pixels."""
    student = Student()
    student.add("match", first_filters(), channels=32, side=4, step=2, rectified=True)
    add_plain_stage(student, 0)
    return student, [add_plain_stage(student, 1), *(add_deep_stage(student, n) for n in (2, 3))]
