"""Where a `require` leads. Composer heeds only the repositories of the manifest that it installs from."""

from collections.abc import Callable, Iterator
from functools import cached_property

from boundary.manifests.composer.parts import Parts
from boundary.manifests.composer.repositories import (
    PathRepository,
    fits,
    path_repositories,
)
from boundary.manifests.protocol import Kind, Reference
from boundary.manifests.sources import Source
from boundary.problems import Problem
from boundary.tree import resolve

_SECTIONS: dict[str, Kind] = {"require": "runtime", "require-dev": "dev"}


class Links:
    def __init__(self, parts: Parts, manifest: Callable[[str], Source]) -> None:
        self._parts = parts
        self._manifest = manifest
        self._uses: dict[str, list[Reference | Problem]] = {}
        self._repositories: dict[str, list[PathRepository]] = {}
        self._stand_ins: dict[str, dict[str, list[str]]] = {}

    def uses(self, directory: str, root: str) -> list[Reference | Problem]:
        """The packages that it requires, from wherever it is installed, and whatever may hide one."""
        if directory not in self._uses:
            self._uses[directory] = list(self._read_uses(directory, root))
        return self._uses[directory]

    def _read_uses(self, directory: str, root: str) -> Iterator[Reference | Problem]:
        manifest = self._manifest(directory)
        installers = dict.fromkeys([directory, root, *self._installers.get(directory, ())])
        for section, name, constraint in self._requirements(directory):
            key = name.lower()
            targets = [target for top in installers for target in self._from_paths(top, key, constraint)]
            found = (
                [target for target in targets if target is not None]
                or self._parts_named(root, directory, key)
                or [target for top in installers for target in self._standing_in(top).get(key, ())]
            )
            for target in found:
                yield Reference(target, _SECTIONS[section], manifest.file, manifest.line(section, name))
            if not found and (targets or self._is_passed_over(root, key)):
                message = f"'{name}' is in the repository, but may come from a registry"
                yield Problem(manifest.file, manifest.line(section, name), message)

    def _requirements(self, directory: str) -> Iterator[tuple[str, str, str]]:
        for section in _SECTIONS:
            for name, constraint in self._manifest(directory).table(section).items():
                if "/" in name:  # or it is PHP itself, or an extension
                    yield section, name, str(constraint)

    def _paths(self, directory: str) -> list[PathRepository]:
        if directory not in self._repositories:
            self._repositories[directory] = path_repositories(self._manifest(directory))
        return self._repositories[directory]

    def _parts_named(self, root: str, directory: str, name: str) -> list[str]:
        """Where the root loads its parts, they are developed together whatever versions they ask for."""
        monorepo = self._parts.of(root)
        found = monorepo.named.get(name, []) if monorepo.loaded else []
        if directory == root and name not in map(str.lower, self._manifest(root).table("replace")):
            return []  # Composer fetches it, even if the root autoloads a part of that name
        if found:
            return [part for part in found if part in monorepo.loaded] or found
        # Code that is published under a name of its own, and has no manifest of its own.
        holders = self._replacers.get((root, name), [])
        return [root] if name == self._parts.name(root) else holders[-1:]

    def _is_passed_over(self, root: str, name: str) -> bool:
        """Whether a member has the name, though no repository of the root's was even asked for it."""
        offered = any(name in self._parts.offered(root, repository) for repository in self._paths(root))
        return name in self._parts.of(root).named and not offered

    @cached_property
    def _replacers(self) -> dict[tuple[str, str], list[str]]:
        """For each root and name, the packages that it loads that have this one inside, the root first."""
        found: dict[tuple[str, str], list[str]] = {}
        for root, monorepo in self._parts.monorepos.items():
            for holder in (root, *sorted(monorepo.loaded)):
                for name, version in self._manifest(holder).table("replace").items():
                    if version == "self.version":
                        found.setdefault((root, name.lower()), []).append(holder)
        return found

    def _from_paths(self, top: str, name: str, constraint: str) -> list[str | None]:
        """The directories that an install from `top` takes. None is one that it may or may not take."""
        unsure: list[str | None] = []
        for repository in self._paths(top):
            offered = self._parts.offered(top, repository).get(name)
            if not offered or not repository.admits(name):
                continue
            if repository.is_final and len(offered) == 1:
                return [*offered]  # if its version does not fit, the install fails
            verdicts = {d: fits(repository.versions(name, self._manifest(d)), constraint) for d in offered}
            if fitting := [d for d, verdict in verdicts.items() if verdict]:
                return [*fitting]
            if repository.is_final:
                return [d for d, verdict in verdicts.items() if verdict is None] or [*offered]
            if None in verdicts.values():
                unsure = [None]
        return unsure

    def _standing_in(self, top: str) -> dict[str, list[str]]:
        """The names that are replaced or provided by the directories that `top` itself requires."""
        if top not in self._stand_ins:
            names = self._stand_ins[top] = {}
            for _, required, constraint in self._requirements(top):
                for target in self._from_paths(top, required.lower(), constraint):
                    if target is not None:
                        manifest = self._manifest(target)
                        for name in (*manifest.table("replace"), *manifest.table("provide")):
                            names.setdefault(name.lower(), []).append(target)
        return self._stand_ins[top]

    @cached_property
    def _installers(self) -> dict[str, list[str]]:
        """For each package, the roots that install it by path. Of those with the same repositories, one."""
        found: dict[str, dict[str, str]] = {}
        for top in filter(self._paths, list(self._parts.monorepos)):
            alike = repr([(resolve(top, r.url), {**r.settings, "url": None}) for r in self._paths(top)])
            reached = [top]
            for holder in reached:  # grows
                for section, name, constraint in self._requirements(holder):
                    if holder == top or section == "require":
                        for target in self._from_paths(top, name.lower(), constraint):
                            if target is not None and alike not in found.setdefault(target, {}):
                                found[target][alike] = top
                                reached.append(target)
        return {directory: list(tops.values()) for directory, tops in found.items()}
