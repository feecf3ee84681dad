"""The two stages' layers as one detector."""

from collections.abc import Sequence

from hmax.features.dictionary.network import Layer, Network
from hmax.features.dictionary.shipped import load_dictionary
from hmax.models.calibration import Calibration
from hmax.models.card import ModelCard
from hmax.models.cascade.detector import CascadeDetector
from hmax.models.cascade.dictionary.proposals import CellProposer
from hmax.models.cascade.dictionary.verifier import CropVerifier
from hmax.models.scales import Growth
from hmax.training.cascade.plan import CELLS, CROPS, Plan
from model_store.street.photos import LABELS
from model_store.street.tuning import SHARED

_MIN_SIZE, _NATIVE_SIZE = 26.7, 16.0  # 640×480 is then searched at 384×288, in whole cells
_GROWTH = Growth(
    min_size=_MIN_SIZE, area=640 * 480, power=1 / 3, least_size=_NATIVE_SIZE, sharp_size=22
)

# The search is coarser and stricter than that which found the verifier's examples.
_CELLS = {"min_size": _MIN_SIZE, "growth": _GROWTH, "level_ratio": 3.0, "threshold": -0.65}
_CROPS = {"refine_above": -0.3}

PLAN = Plan(
    labels=LABELS,
    colour=True,
    mirror=True,
    rotate=False,
    cells=CELLS.model_copy(
        update={"min_size": 28.0, "native_size": _NATIVE_SIZE, "least_size": _NATIVE_SIZE}
    ),
    crops=CROPS,
    stretch=1,
    variety=0,
    effort=1,
)


def proposer_of(layers: Sequence[Layer]) -> CellProposer:
    spec = PLAN.cells.model_copy(update={"output": len(layers)})
    credit = load_dictionary().spec.credit
    return CellProposer(spec, Network(layers, [spec.output]), len(LABELS), PLAN.colour, credit)


def assemble(of_cells: Sequence[Layer], of_crops: Sequence[Layer]) -> CascadeDetector:
    """It is not yet calibrated. The layers that both stages share are stored once."""

    def moved(layer: Layer) -> Layer:
        maps = {"source": layer.spec.source, "adds": layer.spec.adds}
        own = {name: at + len(of_cells) - SHARED for name, at in maps.items() if (at or 0) > SHARED}
        return layer._replace(spec=layer.spec.model_copy(update=own))

    layers = [*of_cells, *map(moved, of_crops[SHARED:])]
    spec = PLAN.crops.model_copy(update=_CROPS | {"output": len(layers)})
    verifiers = [CropVerifier(spec, Network(layers, [spec.output]), len(LABELS))] * len(LABELS)
    card = ModelCard(kind="window", labels=LABELS, preset="default", seed=0)
    proposer = proposer_of(of_cells).with_filters(**_CELLS)
    return CascadeDetector(card, [Calibration()] * len(LABELS), proposer, verifiers)
