"""Boxes from another tool's files, which stay as they are."""

from hmax.datasets import Dataset
from hmax.errors import DatasetError
from hmax.labelling.photos import Photos
from hmax.labelling.project import Project
from hmax.labelling.sheets import Mark, Sheet, all_within


def import_boxes(dataset: Dataset, project: Project, photos: Photos, are_confirmed: bool) -> str:
    """Into the photos that the user has not worked on. Gives a sentence on what came of it."""
    if any(sample.is_crop and sample.labels for sample in dataset.samples):
        raise DatasetError("Those are crops, which have no boxes to import.")
    shown = [(photo, one) for one in dataset.samples if (photo := photos.at(one.path))]
    if not shown:
        example = dataset.samples[0].path
        raise DatasetError(f"None of its photos, such as {example}, is under the inputs.")
    free = [(photo, one) for photo, one in shown if project.state(photo.name) == "new"]
    names = sorted({name for _, sample in free for name in sample.labels})
    if missing := [name for name in names if project.label_named(name) is None]:
        project.add_labels(missing)
    sheets = {}
    for photo, sample in free:
        boxes = zip(sample.labels, sample.boxes.tolist(), sample.ignored.tolist(), strict=True)
        marks = (
            Mark(label=label, box=box, ignored=ignored, suggested=not are_confirmed)
            for name, box, ignored in boxes
            if (label := project.label_named(name)) is not None
        )
        sheet = Sheet(
            width=sample.width,
            height=sample.height,
            marks=all_within(marks, sample.width, sample.height),
            unchecked=frozenset(project.labels).difference(
                map(project.label_named, sample.annotated)
            ),
        )
        if sheet.marks or are_confirmed:
            sheets[photo.name] = sheet
    project.add_sheets(sheets, are_confirmed)
    left_out = {
        "that you have worked on": len(shown) - len(free),
        "outside the inputs": len(dataset.samples) - len(shown),
    }
    return (
        f"Imported {sum(len(sheet.marks) for sheet in sheets.values()):,} boxes on "
        f"{len(sheets):,} photos, as {'confirmed' if are_confirmed else 'suggestions'}."
    ) + "".join(f" Left out {count:,} photos {why}." for why, count in left_out.items() if count)
