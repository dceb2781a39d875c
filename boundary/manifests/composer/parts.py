"""The members of a Composer monorepo, which has no one way to list them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from boundary.manifests.composer.repositories import PathRepository, path_repositories
from boundary.manifests.globs import select
from boundary.manifests.sources import Source
from boundary.patterns import lineage, nearest
from boundary.tree import Tree, join, parent, resolve

_BUILDER_FILES = ("monorepo-builder.php", "monorepo-builder.yaml", "monorepo-builder.yml")


class Monorepo(NamedTuple):
    #: Without the root.
    members: dict[str, None]
    #: Those whose code comes with the root's own package, so that a name is enough to depend on one.
    loaded: set[str]
    named: dict[str, list[str]]


class Parts:
    def __init__(
        self,
        tree: Tree,
        directories: list[str],
        manifest: Callable[[str], Source],
        candidates: Callable[[str], list[str]],
    ) -> None:
        self._tree = tree
        self._directories = directories
        self._manifest = manifest
        self._candidates = candidates
        self._offers: dict[str | None, dict[str, list[str]]] = {}
        #: Each directory that was asked about, with what was found below it.
        self.monorepos: dict[str, Monorepo] = {}

    def name(self, directory: str) -> str | None:
        return (self._manifest(directory).text("name") or "").lower() or None

    def _vendor(self, directory: str) -> str | None:
        return (self.name(directory) or "").partition("/")[0] or None

    def offered(self, directory: str, repository: PathRepository) -> dict[str, list[str]]:
        """The directories in a manifest's `path` repository, by name. A broken one is under ''."""
        path = resolve(directory, repository.url)
        if path not in self._offers:
            offers = self._offers[path] = {}
            found = select(self._directories, directory, [repository.url], hidden=False)
            for package in () if path is None else found:
                offers.setdefault(self.name(package) or "", []).append(package)
        return self._offers[path]

    def of(self, root: str) -> Monorepo:
        """What the root lists or loads below itself, what those do in turn, and what lies among them."""
        if root in self.monorepos:
            return self.monorepos[root]
        members: dict[str, None] = {}
        loaded: set[str] = set()
        waiting, globs = [root], set()

        def admit(directories: list[str]) -> None:
            new = [d for d in directories if d not in members and d != root and root in lineage(d)]
            members.update(dict.fromkeys(new))
            waiting.extend(new)

        while waiting:
            holder = waiting.pop()
            parts = [*self._merged(holder), *self._loaded(holder)]
            loaded.update(parts)
            admit(parts)
            for repository in path_repositories(self._manifest(holder)):
                glob = resolve(holder, repository.url)
                if glob and glob not in globs and root in lineage(glob):
                    globs.add(glob)
                    admit([d for found in self.offered(holder, repository).values() for d in found])
            if not waiting and members:
                shelves = set(map(parent, members))
                beside = (d for d in self._candidates(root) if parent(d) in shelves and d not in members)
                vendors = set(map(self._vendor, members)) - {None}
                admit([d for d in beside if self._vendor(d) in vendors or self._manifest(d).broken])
        named: dict[str, list[str]] = {}
        for member in members:
            named.setdefault(self.name(member) or "", []).append(member)
        self.monorepos[root] = Monorepo(members, loaded & members.keys(), named)
        return self.monorepos[root]

    def _merged(self, directory: str) -> list[str]:
        """The directories whose manifests composer-merge-plugin adds to this one."""
        manifest, found = self._manifest(directory), []
        for key in ("include", "require"):
            globs = _strings(manifest.get("extra", "merge-plugin", key))
            for file in select(self._tree.paths, directory, globs, hidden=False):
                if file.rpartition("/")[2] == "composer.json":
                    found.append(parent(file))
                else:
                    manifest.warn(("extra", "merge-plugin"), f"it merges {file}, which is not read")
        return found

    def _loaded(self, directory: str) -> Iterator[str]:
        """The packages below that it replaces, autoloads, or puts together with monorepo-builder."""
        if not (candidates := self._candidates(directory)):
            return
        replaced = {name.lower() for name in self._manifest(directory).table("replace")}
        prefixes: dict[str, list[str | None]] = {}
        for prefix, path in self._autoloaded(directory):
            prefixes.setdefault(path, []).append(prefix)
        known = set(candidates)
        entered = {nearest(path, known) for path in prefixes}
        built = any(join(directory, file) in self._tree for file in _BUILDER_FILES)
        for part in candidates:
            if (
                part in entered
                or (built and parent(part) == join(directory, "packages"))
                or (replaced and self.name(part) in replaced)
                or any(
                    self._finds_classes(directory, prefix, above, part)
                    for above in lineage(parent(part))
                    for prefix in prefixes.get(above, ())
                )
            ):
                yield part

    def _finds_classes(self, directory: str, prefix: str | None, path: str, part: str) -> bool:
        """Whether loading a path above the part finds its classes, as it would not a template's."""
        if prefix is None:
            return self._vendor(part) is not None and self._vendor(part) == self._vendor(directory)
        return any(
            own and own.startswith(prefix) and resolve(path, own.removeprefix(prefix)) == folder
            for own, folder in self._autoloaded(part)
        )

    def _autoloaded(self, directory: str) -> Iterator[tuple[str | None, str]]:
        """Each path that the manifest loads code from, after its namespace if it follows PSR-4."""
        for style, entries in self._manifest(directory).table("autoload").items():
            if style != "exclude-from-classmap":
                for prefix, paths in entries.items() if isinstance(entries, dict) else [("", entries)]:
                    for path in (resolve(directory, written) for written in _strings(paths)):
                        if path is not None:
                            yield prefix if style == "psr-4" else None, path


def _strings(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
