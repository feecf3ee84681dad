"""The model file: safetensors arrays, with one JSON manifest as the metadata entry `hmax`."""

import hashlib
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import ValidationError

from hmax.errors import ModelFileError, describe_problems
from hmax.models.card import ModelCard
from hmax.models.registry import Method
from hmax.records import Spec
from hmax.types import Arrays

NEWEST_FORMAT = 2
SUFFIX = ".safetensors"

_METADATA_KEY = "hmax"
_CARD_FIELDS_OF_FORMAT_2 = {"thresholds", "validation", "advice"}
_BLANK_CHECKSUM = "0" * 64
_UNKNOWN = {"extra_forbidden": "field", "literal_error": "value of", "union_tag_invalid": "part"}
_MAX_HEADER_BYTES = 100_000_000  # safetensors' own limit


class _Manifest(Spec):
    checksum: str  # SHA-256 of the whole file with this field blank; first, so that it is found
    format: int
    card: ModelCard
    spec: dict[str, Any]


class _TrackedArrays(Arrays):
    """Knows which arrays no loader has asked for."""

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self.unread = set(arrays)

    def __getitem__(self, name: str) -> NDArray[Any]:
        self.unread.discard(name)
        return super().__getitem__(name)


@dataclass(frozen=True)
class ModelFile:
    """The checked content of a file."""

    version: str
    method: Method
    card: ModelCard
    spec: dict[str, Any]
    arrays: _TrackedArrays


def encode(
    card: ModelCard, spec: dict[str, Any], arrays: Arrays, least_format: int = 1
) -> tuple[bytes, str]:
    """A file's bytes, in the lowest format that holds it, and its version.

    Equal input gives equal bytes.
    """
    unused = {field for field in _CARD_FIELDS_OF_FORMAT_2 if not getattr(card, field)}
    needed = max(least_format, 1 if unused == _CARD_FIELDS_OF_FORMAT_2 else 2)
    manifest = _Manifest(checksum=_BLANK_CHECKSUM, format=needed, card=card, spec=spec)
    fields = manifest.model_dump(exclude={"card": unused})
    # A single entry, because safetensors writes several in a random order.
    metadata = {_METADATA_KEY: json.dumps(fields, separators=(",", ":"))}
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    content = safetensors.numpy.save(contiguous, metadata)
    checksum = hashlib.sha256(content).hexdigest()
    return content.replace(_BLANK_CHECKSUM.encode(), checksum.encode(), 1), _version(checksum)


def read(path: Path, content: bytes | None = None) -> ModelFile:
    """Read a file, or its content, refusing one that is damaged, foreign or of a newer format."""
    try:
        with path.open("rb") if content is None else io.BytesIO(content) as stream:
            # The header is checked first, since a foreign file may be gigabytes long.
            length = int.from_bytes(stream.read(8), "little")
            if not 0 < length <= _MAX_HEADER_BYTES:
                raise refusal(path, "it is empty, damaged or not a safetensors file")
            fields = _read_header(path, stream.read(length))
            stream.seek(0)
            content = stream.read()
    except OSError as error:
        raise refusal(path, str(error.strerror)) from error
    checksum = str(fields.get("checksum"))
    blanked = content.replace(checksum.encode(errors="replace"), _BLANK_CHECKSUM.encode(), 1)
    if hashlib.sha256(blanked).hexdigest() != checksum:
        raise refusal(path, "it is cut off or damaged (its checksum does not match)")
    with checking(path):
        manifest = _Manifest.model_validate(fields, extra="forbid")
    card, name = manifest.card, manifest.spec.get("method")
    if (card.kind, name) not in [method.value for method in Method]:
        raise too_new(path, f"the unknown {card.kind} method {name!r}")
    arrays = {name: array.copy() for name, array in safetensors.numpy.load(content).items()}
    method = Method((card.kind, name))
    return ModelFile(_version(checksum), method, card, manifest.spec, _TrackedArrays(arrays))


@contextmanager
def checking(path: Path) -> Iterator[None]:
    """Turns a failure to understand a whole file's content into its refusal."""
    try:
        yield
    except ValidationError as error:
        for problem in error.errors():
            if what := _UNKNOWN.get(problem["type"]):
                where = ".".join(map(str, problem["loc"]))
                raise too_new(path, f"an unknown {what} {where!r}") from error
        raise refusal(path, f"its spec is wrong: {describe_problems(error.errors())}") from error
    except KeyError as error:
        raise refusal(path, f"it lacks {error}") from error
    except (ValueError, TypeError) as error:
        raise refusal(path, f"its parts do not agree: {error}") from error


def refusal(path: Path, reason: str) -> ModelFileError:
    """The error for a file that cannot be loaded. It names no folder, as HTTP clients see it."""
    return ModelFileError(f"Cannot load {path.name}: {reason.rstrip('.')}.")


def too_new(path: Path, what: str) -> ModelFileError:
    return refusal(path, f"it has {what}, so upgrade hmax")


def _read_header(path: Path, header: bytes) -> dict[str, Any]:
    try:
        metadata = json.loads(header).get("__metadata__") or {}
        if _METADATA_KEY not in metadata:
            raise refusal(path, "it is a safetensors file, but not an hmax model")
        fields: dict[str, Any] = json.loads(metadata[_METADATA_KEY])
        if (found := fields["format"]) > NEWEST_FORMAT:
            newer = f"the newer format {found}, and this release reads up to {NEWEST_FORMAT}"
            raise too_new(path, newer)
        return fields
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise refusal(path, "its header is cut off or damaged") from error


def _version(checksum: str) -> str:
    return checksum[:8]
