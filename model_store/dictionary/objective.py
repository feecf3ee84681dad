"""What the dictionary learns to do. The layers that read its maps for this are thrown away."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hmax.features.dictionary.network import Network
from hmax.models.cascade.dictionary.proposals import BOX_OUTPUTS, LARGEST_OUTPUT, OVERSHOOT, REACH
from hmax.training.cascade.losses import DELTA_UNITS, generalised_iou
from model_store.dictionary import mobilenet
from model_store.dictionary.design import WIDTH, Design
from model_store.dictionary.scenes import BACKGROUND, IGNORED, Scene
from model_store.dictionary.student import as_input
from model_store.dictionary.teacher import COMPONENTS

_DEEP_RANGE = 16  # of the values in MobileNetV4's deep stages


class Objective(nn.Module):
    """Stay near MobileNetV4, predict the teacher, and find boxes, in scenes and in crops."""

    def __init__(self, design: Design, classes: int, samples: list[Tensor]) -> None:
        super().__init__()
        self._design = design
        original, deep = mobilenet.whole()
        layers, units = original.export(samples)
        self._original = Network(layers, deep)
        self._units = [torch.from_numpy(units[at]).float() for at in deep]
        fine, middle, coarse = (design.student.channels[at] for at in design.deep)
        self.teacher_of_top = nn.Linear(WIDTH, COMPONENTS)
        self.teacher_of_deep = nn.ModuleList(nn.Conv2d(n, COMPONENTS, 1) for n in (middle, coarse))
        self.cell_head = _head(WIDTH, WIDTH, classes, -4)
        self.crop_matches = nn.ModuleList(
            [nn.Conv2d(fine, 32, 2, 2), nn.Conv2d(middle, 32, 1), nn.Conv2d(coarse, 128, 1)]
        )
        self.crop_head = _head(3 * 512, 256, classes, -3)

    def drift(self, maps: dict[int, Tensor], images: Tensor, stages: slice) -> Tensor:
        """From the maps that MobileNetV4 gives. It keeps what was learned from ImageNet."""
        pairs = zip(self._design.deep, self._original.run(images.numpy()), self._units, strict=True)
        total = torch.zeros(())
        for at, values, units in list(pairs)[stages]:
            target = (torch.from_numpy(values) / units).permute(0, 3, 1, 2)
            total = total + functional.mse_loss(maps[at].float(), target) / target.var()
        return total

    def forward(self, batch: Scene, stay_near: bool) -> dict[str, Tensor]:
        """The losses of a `Scene` whose fields are tensors of several."""
        student, deep, top = self._design
        crops = batch.crops.flatten(0, 1)
        with torch.autocast("cpu", torch.bfloat16):
            maps, crop_maps = (
                student({0: as_input(batch.image)}),
                student({0: as_input(crops)}, deep[-1]),
            )
            cells = maps[top].permute(0, 2, 3, 1)
            features, cell_outputs = self.teacher_of_top(cells), self.cell_head(cells.flatten(0, 2))
            scaled = [crop_maps[deep[0]], *(crop_maps[at] / _DEEP_RANGE for at in deep[1:])]
            matched = [
                match(each).relu().flatten(1)
                for match, each in zip(self.crop_matches, scaled, strict=True)
            ]
            crop_outputs = self.crop_head(torch.cat(matched, 1))
            middle, coarse = (
                read(each) for read, each in zip(self.teacher_of_deep, scaled[1:], strict=True)
            )
            crop_features = (middle + functional.interpolate(coarse, scale_factor=2)).permute(
                0, 2, 3, 1
            )
        losses = {
            "teacher": 2 * _distance(features, batch.features, batch.has_features),
            "crop teacher": _distance(crop_features, batch.crop_features, batch.crop_has_features),
            **_cell_losses(cell_outputs.float(), batch),
            **_crop_losses(crop_outputs.float(), batch),
        }
        if stay_near:
            losses["drift"] = self.drift(maps, batch.image, slice(3))
            losses["crop drift"] = 0.5 * self.drift(crop_maps, crops, slice(1, 3))
        return losses


def _head(inputs: int, hidden: int, classes: int, prior: float) -> nn.Sequential:
    """A box, a score for each class, and one for any object."""
    last = nn.Linear(hidden, BOX_OUTPUTS + classes + 1)
    last.weight.data *= 0.1
    last.bias.data[:BOX_OUTPUTS], last.bias.data[BOX_OUTPUTS:] = 0, prior
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), last)


def _distance(features: Tensor, targets: Tensor, counts: Tensor) -> Tensor:
    squares = (features.float() - targets.float().view(features.shape)).square().mean(-1)
    return (squares.flatten() * counts.flatten()).sum() / (counts.sum() + 1)


def _logistic(outputs: Tensor, classes: Tensor, quality: Tensor) -> tuple[Tensor, Tensor]:
    """The loss of each score, and its error."""
    logits, on = outputs[:, BOX_OUTPUTS:], classes >= 0
    targets = torch.zeros_like(logits)
    targets[on, classes[on]] = targets[on, -1] = quality
    losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return losses, logits.detach().sigmoid() - targets


def _cell_losses(outputs: Tensor, batch: Scene) -> dict[str, Tensor]:
    classes, weights = batch.classes.flatten(), batch.weights.flatten()
    on, total = classes >= 0, weights.sum() + 1
    distances = REACH * outputs[on, :BOX_OUTPUTS].clamp(max=LARGEST_OUTPUT).exp() - OVERSHOOT
    targets = batch.boxes.flatten(0, 1)[on] * torch.tensor([-1, -1, 1, 1])
    overlaps, slopes = map(
        torch.from_numpy, generalised_iou(distances.detach().numpy(), targets.numpy())
    )
    # It has the value of 1 − IoU, and the gradient of 1 − GIoU.
    boxes = 1 - overlaps - (slopes * (distances - distances.detach())).sum(1)
    losses, errors = _logistic(outputs, classes, overlaps)
    scores = (losses * errors.square()).sum(1) * (weights + 0.5 * (classes == BACKGROUND))
    return {"scores": scores.sum() / total, "boxes": 2 * (boxes * weights[on]).sum() / total}


def _crop_losses(outputs: Tensor, batch: Scene) -> dict[str, Tensor]:
    classes, overlaps = batch.crop_classes.flatten(), batch.overlaps.flatten()
    quality = ((overlaps - 0.3) / 0.45).clamp(0, 1)[classes >= 0]
    scores = _logistic(outputs, classes, quality)[0].sum(1) * (classes != IGNORED)
    deltas = outputs[:, :BOX_OUTPUTS] * torch.from_numpy(DELTA_UNITS)
    errors = functional.smooth_l1_loss(
        deltas, batch.deltas.flatten(0, 1), beta=0.05, reduction="none"
    )
    boxes = errors.sum(1) * ((overlaps > 0.35) & (classes >= 0))
    return {"crop scores": 0.4 * scores.mean(), "crop boxes": 2 * boxes.mean()}
