"""What every detector does: plan the scales, refuse too large a search, scan, and calibrate."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

from hmax.detections import ByLabel, Detections
from hmax.models.base import Model, State
from hmax.models.calibration import Calibration
from hmax.models.card import ModelCard
from hmax.models.registry import Method
from hmax.models.scales import Scales, SizeRange
from hmax.records import Spec
from hmax.results import Options
from hmax.types import Arrays, Pixels

Part = TypeVar("Part")  # what a method keeps for each label
ScalePlan = Mapping[int, Scales]  # by each wanted label's place in the model


class _DetectorSpec(Spec):
    method: str | None
    scanner: dict[str, Any]  # the method's share
    calibrations: Sequence[Calibration]


class Detector(Model, Generic[Part]):
    """A model that gives boxes. A method supplies `plan`, `scan` and its share of the file."""

    method: ClassVar[Method]

    def __init__(
        self, card: ModelCard, calibrations: Sequence[Calibration], parts: Sequence[Part]
    ) -> None:
        if not len(card.labels) == len(parts) == len(calibrations):
            raise ValueError("the labels, detectors and calibrations differ in number")
        super().__init__(card)
        self.calibrations, self.parts = tuple(calibrations), tuple(parts)

    @abstractmethod
    def plan(
        self, width: int, height: int, label_ids: Sequence[int], sizes: SizeRange
    ) -> ScalePlan: ...

    @abstractmethod
    def scan(self, pixels: Pixels, plan: ScalePlan, sizes: SizeRange) -> list[Detections]:
        """The boxes of each label of the plan, after suppression."""

    @abstractmethod
    def method_state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_method_state(
        cls, card: ModelCard, calibrations: Sequence[Calibration], state: State
    ) -> Self: ...

    def search(self, pixels: Pixels, options: Options) -> ByLabel:
        height, width = pixels.shape[:2]
        plan = self._plan_for(width, height, options)
        # The label that needs the largest size, so that the size that it names will do for all.
        for scales in sorted(plan.values(), key=lambda scales: -scales.least_size(width, height)):
            scales.check(width, height)
        scans = self.scan(pixels, plan, SizeRange(options.min_size, options.max_size))
        return {
            self.labels[label_id]: self.calibrations[label_id].apply(found)
            for label_id, found in zip(plan, scans, strict=True)
        }

    def searched_pixels(self, width: int, height: int, options: Options) -> float:
        options = self.growth.sized(options, width * height) if self.growth else options
        plan = self._plan_for(width, height, options)
        return max(scales.pixels(width, height) for scales in plan.values())

    def _plan_for(self, width: int, height: int, options: Options) -> ScalePlan:
        label_ids = [self.labels.index(label) for label in options.labels or self.labels]
        return self.plan(width, height, label_ids, SizeRange(options.min_size, options.max_size))

    def state(self) -> State:
        (scanner, arrays), (_, name) = self.method_state(), self.method.value
        spec = _DetectorSpec(method=name, scanner=scanner, calibrations=self.calibrations)
        return spec.model_dump(mode="json"), arrays

    @classmethod
    def from_state(cls, card: ModelCard, spec: dict[str, Any], arrays: Arrays) -> Self:
        checked = _DetectorSpec.model_validate(spec)
        return cls.from_method_state(card, checked.calibrations, (checked.scanner, arrays))
