from PIL import Image

from hmax.labelling.sheets import Mark, Sheet
from tests import shapes


def mark(*box, label=1, **flags):
    return Mark(label=label, box=box or (10, 10, 50, 50), **flags)


def sheet(*marks):
    return Sheet(width=300, height=200, marks=marks)


def faces(folder, count):
    """Photos `0.png` and on, of 300×200, and each one's box."""
    folder.mkdir(exist_ok=True)
    truths = {}
    for number in range(count):
        image, (box,) = shapes.scene(
            number, ("face", 20 + 23 * number % 190, 30 + 7 * number % 80, 70)
        )
        Image.fromarray(image).save(folder / f"{number}.png")
        truths[f"{number}.png"] = mark(*box.tolist())
    return truths
