"""MSBuild's `@(...)`: lists of items, from which some projects make their references."""

import posixpath
import re
from collections.abc import Iterator

from boundary.manifests.dotnet.msbuild import Evaluation, Item
from boundary.manifests.dotnet.msbuild_conditions import Holds
from boundary.manifests.dotnet.msbuild_values import COMPUTED, entries, exists

_MAX_PATH = 1000
_LIST = re.compile(r"@\(\s*([\w-]+)\s*(?:->\s*'([^']*)'\s*)?(?:->\s*(\w.*))?\)")
_METADATA = re.compile(r"%\((?:\w+\.)?(\w+)\)")


def listed(evaluation: Evaluation, item: Item, value: str) -> Iterator[str]:
    """The entries of one of the item's attributes, with each `@(Name)` and `@(Name->'text')` unfolded."""
    for entry in entries(value):
        evaluation.spend()
        if found := _LIST.fullmatch(entry):
            for name, elements in _list_before(evaluation, found[1].lower(), item).items():
                text, function = (
                    _with_metadata(found[2], name, elements) if found[2] else name,
                    found[3] or "",
                )
                if function.lower() not in ("", "distinct()", "exists()"):
                    yield COMPUTED
                elif function.lower() != "exists()" or exists(item.scope, text) != "False":
                    yield text
        else:
            yield COMPUTED if "@(" in entry else _METADATA.sub(COMPUTED, entry)


def _list_before(evaluation: Evaluation, kind: str, reader: Item) -> dict[str, list[Item]]:
    """The items of a kind where `reader` stands, each with the elements that gave it metadata."""
    names: dict[str, list[Item]] = {}
    for item in evaluation.items(kind):
        if item.order >= reader.order:
            break
        added, updated, removed, excluded = (
            [name for value in item.values(key) for name in listed(evaluation, item, value)]
            for key in ("include", "update", "remove", "exclude")
        )
        if added and (item.holds == Holds.UNSURE or any("*" in name for name in excluded)):
            added = [COMPUTED]
        names |= {name: [item] for name in set(added).difference(excluded)}
        for name in names.keys() & updated:
            names[name].append(item)
        for name in removed if item.holds == Holds.ALWAYS else ():
            names.pop(name, None)
    return dict(sorted(names.items()))


def _with_metadata(text: str, name: str, elements: list[Item]) -> str:
    """Fills in each `%(Name)` for one item."""
    stem, extension = posixpath.splitext(posixpath.basename(name.replace("\\", "/")))
    own = {"identity": name, "fullpath": name, "filename": stem, "extension": extension}

    def value(found: re.Match[str]) -> str:
        if (key := found[1].lower()) in own:
            return own[key]
        for element in reversed(elements):
            first, *others = element.values(key)
            if others or len(first) > _MAX_PATH:
                break
            if first:
                return _METADATA.sub(lambda inner: own.get(inner[1].lower(), COMPUTED), first)
        return COMPUTED

    return _METADATA.sub(value, text) if len(text) + len(name) < _MAX_PATH else COMPUTED
