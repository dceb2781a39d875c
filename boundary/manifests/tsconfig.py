"""Where the TypeScript compiler writes."""

from collections.abc import Iterator
from typing import Any

from boundary.manifests.jsonfile import parse_jsonc
from boundary.manifests.sources import Sources
from boundary.tree import join, parent, resolve


def compiler_outputs(sources: Sources, directory: str) -> Iterator[str]:
    if not sources.tree.has_prefix(join(directory, "tsconfig.")):
        return
    for name in ("tsconfig.json", "tsconfig.build.json"):
        if (file := join(directory, name)) not in sources.tree:
            continue
        options = _options(sources, file)
        if options.get("noEmit", (file, False))[1] is True:
            continue
        for key in ("outDir", "declarationDir"):
            base, path = options.get(key, (file, None))
            if isinstance(path, str):
                if path.startswith("${configDir}"):
                    base, path = directory, "." + path.removeprefix("${configDir}")
                if target := resolve(base, path):
                    yield target


def _options(sources: Sources, first: str) -> dict[str, tuple[str, Any]]:
    """Each option, with the directory of the file that sets it. Only a relative `extends` is followed."""
    options: dict[str, tuple[str, Any]] = {}
    pending, seen = [first], set()
    while pending:
        if (file := pending.pop()) in seen:
            continue
        seen.add(file)
        config = sources.load(file, parse_jsonc)
        for key, value in config.table("compilerOptions").items():
            options.setdefault(key, (parent(file), value))
        extends = config.get("extends")
        for base in extends if isinstance(extends, list) else [extends]:
            if isinstance(base, str) and base.startswith(".") and (path := resolve(parent(file), base)):
                pending.append(path if path in sources.tree else f"{path}.json")
    return options
