"""Which layers the dictionary has."""

from typing import NamedTuple

from model_store.dictionary import mobilenet
from model_store.dictionary.student import Student

WIDTH = 128


class Design(NamedTuple):
    """
    Attributes:
        deep: The maps at steps of 8, 16 and 32 pixels, on the way up.
        top: The last map, at a step of 8, into which those are merged.
    """

    student: Student
    deep: list[int]
    top: int


def design() -> Design:
    """S1 and C1, then MobileNetV4's deep stages, then their maps merged from coarse to fine."""
    student = Student()
    student.add("match", mobilenet.first_filters(), channels=32, side=4, step=2, rectified=True)
    # C1 pools each S1 filter by its maximum and by three weighted sums, and S2 matches all four.
    merged = student.add("match", 0.01, source=student.add("max_pool"))
    pools = mobilenet.first_pools(3)
    for pool, mixing in pools:
        student.add("weighted_pool", pool, source=1, side=3, step=2)
        merged = student.add("match", mixing, adds=merged, rectified=pool is pools[-1][0])
    student.add("match", mobilenet.folded("blocks.0.1.conv", "blocks.0.1.bn1"), rectified=True)
    deep = [mobilenet.add_plain_stage(student, 1)]
    deep += [mobilenet.add_deep_stage(student, stage) for stage in (2, 3)]
    # The deep stages' values are about 16 times as large as the first one's.
    top = student.add("match", 1 / 24, channels=WIDTH)
    for source, factor, width in ((deep[1], 1 / 24, 2 * WIDTH), (deep[0], 1 / 2, WIDTH)):
        coarse = student.add("enlarge")
        top = student.add("match", factor, source=source, channels=WIDTH, adds=coarse)
        student.add("weighted_pool", side=5)
        student.add("match", channels=width, rectified=True)
        student.add("weighted_pool", side=5, rectified=True)
        top = student.add("match", 0.5, channels=WIDTH, adds=top)
    return Design(student, deep, top)
