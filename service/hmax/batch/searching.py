"""Give each item its line."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from time import perf_counter

from hmax.batch.items import Item, Line
from hmax.errors import HmaxError
from hmax.images.files import UNNAMED_FILE
from hmax.models.base import Model
from hmax.results import Options
from hmax.threads import parallel_stream


@dataclass(frozen=True)
class Search:
    """What is the same for every item of a batch."""

    model: Model
    options: Options
    clip: bool = True

    def line_of(self, item: Item) -> Line:
        """An item's result, or its error."""
        start = perf_counter()
        try:
            source = item.path if item.content is None else item.content
            image = self.model.decode(source, self.options)
            result = self.model.detect_decoded(image, self.options, start, self.clip)
        except HmaxError as error:
            return item.place | {"error": str(error).replace(UNNAMED_FILE, item.path, 1)}
        except MemoryError:
            return item.place | {"error": f"{item.path} is too large for the memory."}
        return item.place | result.model_dump()


def search_on_threads(search: Search, items: Iterable[Item]) -> Iterator[Item]:
    def complete(item: Item) -> Item:
        return item if item.line else replace(item, line=search.line_of(item))

    return parallel_stream(complete, items)
