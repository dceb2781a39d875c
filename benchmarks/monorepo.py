"""A generated npm monorepo: 50,000 tracked files in 100 packages, and 30,000 ignored ones."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench

PACKAGES = [f"p{number:02}" for number in range(100)]


def source_file(package: str, number: int = 0) -> str:
    return f"packages/{package}/src/d{number // 25}/f{number}.js"


def _code(name: str) -> str:
    return "".join(f"export const v{line} = () => '{name}';\n" for line in range(20))


def _tracked() -> Iterator[tuple[str, str]]:
    owners = {name: {"paths": [f"packages/{name}"]} for name in PACKAGES}
    yield ".gitignore", "node_modules/\n"
    yield "package.json", json.dumps({"private": True, "workspaces": ["packages/*"]})
    yield "ownership.yaml", json.dumps({"owners": owners})
    for name in PACKAGES:
        yield f"packages/{name}/package.json", json.dumps({"name": name, "version": "1.0.0"})
        for number in range(499):
            yield (path := source_file(name, number)), _code(path)


def generate(bench: Bench) -> Path:
    """Packed and checked out on `main`, as after a clone and an install."""
    root = bench.folder / "monorepo"
    bench.git(bench.folder, "init", "-q", root)
    stream = [
        "commit refs/heads/main\ncommitter Test <test@example.invalid> 1700000000 +0000\ndata 4\nbase\n"
    ]
    stream += (f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in _tracked())
    bench.git(root, "fast-import", "--quiet", stdin="".join(stream).encode())
    bench.git(root, "reset", "-q", "--hard")
    for module in range(1000):
        (folder := root / f"node_modules/m{module}/lib").mkdir(parents=True)
        for number in range(30):
            (folder / f"f{number}.js").write_text(_code(f"{module}/{number}"))
    bench.git(root, "status")  # settles the index, as daily use does
    return root
