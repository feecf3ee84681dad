"""The files that say where a YOLO data set lies: Ultralytics' YAML, and darknet's `.data`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from hmax.datasets import parsing
from hmax.datasets.source import Source
from hmax.datasets.splits import split_of, split_word
from hmax.errors import DatasetError

_YAML_MARKER = rb"(?si)\bnames[\"']?\s*:|\bnc\s*:.*\btrain\s*:|\btrain\s*:.*\bnc\s*:"
_DARKNET_MARKER = rb"\b(train|valid|names)\s*="
_NOTHING = (None, "", "null", "~")


@dataclass
class Config:
    """
    Attributes:
        names: The class that each number means. Empty if they are only numbered.
        splits: For each, its folders of images or lists of them, as written.
    """

    file: Path
    names: dict[int, str] = field(default_factory=dict)
    names_file: Path | None = None
    splits: dict[str, list[PureWindowsPath]] = field(default_factory=dict)
    has_keypoints: bool = False

    def find(self, written: PureWindowsPath) -> Path | None:
        """A path from here or from another machine. It is never taken for another split's."""
        others = [path for paths in self.splits.values() for path in paths if path != written]
        # Roboflow writes `../train/images` for a folder that lies beside the file.
        is_beside = any(
            path.parts[:1] == ("..",) and self._existing(path.parts[1:])
            for path in (written, *others)
        )
        ends = _ends(written, others)
        if is_beside and written.parts[:1] == ("..",):
            next(ends)
        return next(filter(None, map(self._existing, ends)), None)

    def _existing(self, parts: Sequence[str]) -> Path | None:
        path = os.path.normpath(self.file.parent / PureWindowsPath(*parts).as_posix())
        return Path(path) if os.path.exists(path) else None  # noqa: PTH110 (any name)


def _ends(path: PureWindowsPath, others: Sequence[PureWindowsPath]) -> Iterator[Sequence[str]]:
    """The whole path, then ever shorter ends of it, while they still tell it from the others."""
    yield path.parts
    for start in range(1, len(path.parts)):
        end = path.parts[start:]
        is_shared = any(other.parts[-len(end) :] == end for other in others)
        if is_shared or (split_of(path.parts[-2:]) and not split_of(end)):
            return
        yield end


def config_files(source: Source) -> list[Path]:
    files = source.files(".yaml", ".yml", marker=b"" if source.is_file else _YAML_MARKER)
    return files or source.files(".data", marker=_DARKNET_MARKER)


def find_config(source: Source) -> Config | None:
    files = config_files(source)
    if len(files) > 1:
        first, second = map(source.as_given, files[:2])
        raise DatasetError(f"{source.given} holds several YOLO files: give {first} or {second}.")
    if not files:
        return None
    return _read_darknet(files[0]) if files[0].suffix.lower() == ".data" else _read_yaml(files[0])


def read_names(file: Path) -> dict[int, str]:
    return dict(enumerate(map(parsing.to_label, parsing.read_lines(file))))


def _read_darknet(file: Path) -> Config:
    pairs = (line.partition("#")[0].partition("=") for line in parsing.read_lines(file))
    values = {key.strip(): value.strip() for key, _, value in pairs}
    config = Config(file, splits=_splits(values, file))
    if written := values.get("names"):
        config.names_file = config.find(PureWindowsPath(written))
        if config.names_file is None:
            raise DatasetError(f"{file}: {written}, which names the classes, was not found.")
        config.names = read_names(config.names_file)
    return config


def _read_yaml(file: Path) -> Config:
    """Only text is ever taken from a value, since an alias can stand for a billion items."""
    text = parsing.read_text(file)
    with parsing.reading(file, "YAML", yaml.YAMLError):
        # BaseLoader keeps every value a string, so that a class named `no` is not False.
        values = yaml.load(text, yaml.BaseLoader)
    values = values if isinstance(values, dict) else {}
    names = values.get("names")
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    elif names in _NOTHING and "nc" in values:
        names = {}
    if not isinstance(names, dict) or not all(
        number.isdecimal() and len(number) < 10 and isinstance(name, str)
        for number, name in names.items()
    ):
        raise DatasetError(f"{file} needs 'names': a list of classes, or their names by number.")
    labels = {int(number): parsing.to_label(name) for number, name in names.items()}
    return Config(file, labels, None, _splits(values, file), "kpt_shape" in values)


def _splits(values: dict[str, Any], file: Path) -> dict[str, list[PureWindowsPath]]:
    base = values.get("path", "")
    splits = {}
    for key, value in values.items():
        if split_word(key) == key.lower() and value not in _NOTHING:
            places = value if isinstance(value, list) else [value]
            if not all(isinstance(text, str) for text in (base, *places)):
                raise DatasetError(f"{file}: 'path' and {key!r} must be paths.")
            root = PureWindowsPath("" if base in _NOTHING else base)
            splits[key] = [root / place for place in dict.fromkeys(places)]
    return splits
