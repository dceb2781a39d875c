"""A generated pnpm workspace. Each package has 25 source files and uses up to five earlier packages."""

import json
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.harness import Bench

PNPM_VERSION = "10.34.10"
FILES_PER_PACKAGE = 25


def dependencies(packages: int) -> dict[str, list[str]]:
    choose = random.Random(packages).sample
    return {f"p{n}": [f"p{used}" for used in sorted(choose(range(n), min(n, 5)))] for n in range(packages)}


def _source(number: int, used: list[str]) -> str:
    imports = [f"import {{ v0 as {name} }} from '@acme/{name}';\n" for name in used[number % 5 :][:1]]
    imports += [f"import {{ v1 as before }} from './f{number - 1}';\n"] if number else []
    return "".join([*imports, *(f"export const v{line} = () => {number};\n" for line in range(20))])


def _files(uses: dict[str, list[str]]) -> Iterator[tuple[str, str]]:
    yield ".gitignore", "node_modules/\n.turbo/\n"
    yield (
        "package.json",
        json.dumps({"name": "acme", "private": True, "packageManager": f"pnpm@{PNPM_VERSION}"}),
    )
    yield "pnpm-workspace.yaml", "packages:\n  - packages/*\n"
    yield "turbo.json", '{"tasks": {}}'
    lock = ["lockfileVersion: '9.0'\nimporters:\n  .: {}\n"]
    for name, used in uses.items():
        wanted = {f"@acme/{other}": "workspace:*" for other in used}
        manifest = {"name": f"@acme/{name}", "version": "1.0.0", "dependencies": wanted}
        yield f"packages/{name}/package.json", json.dumps(manifest, indent=2)
        lock.append(f"  packages/{name}:" + ("\n    dependencies:\n" if used else " {}\n"))
        lock += (
            f"      '@acme/{u}':\n        specifier: workspace:*\n        version: link:../{u}\n"
            for u in used
        )
        for number in range(FILES_PER_PACKAGE):
            yield f"packages/{name}/src/f{number}.ts", _source(number, used)
    yield "pnpm-lock.yaml", "".join(lock)


def commit(bench: Bench, root: Path, branch: str, files: Iterable[tuple[str, str]], parent: str = "") -> None:
    stream = [
        f"commit refs/heads/{branch}\ncommitter Test <test@example.invalid> 1700000000 +0000\ndata 4\nwork\n"
    ]
    stream += [f"from refs/heads/{parent}\n"] if parent else []
    stream += (f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files)
    bench.git(root, "fast-import", "--quiet", stdin="".join(stream).encode())


def generate(bench: Bench, packages: int) -> Path:
    """Packed and checked out on `main`, as after a clone."""
    root = bench.folder / f"pnpm-{packages}"
    bench.git(bench.folder, "init", "-q", root)
    commit(bench, root, "main", _files(dependencies(packages)))
    bench.git(root, "reset", "-q", "--hard")
    bench.git(root, "status")  # settles the index, as daily use does
    return root
