"""composer.json. Packages meet through `path` repositories, or as the parts of a package that loads them.

Parts that the root loads work without a `require`, so one that has none at all has unknown edges.

Its accuracy was measured on laravel, symfony, cakephp, filament, flarum, Sylius, api-platform, lunar,
flysystem, opentelemetry-php and bagisto, against model-labelled members whose edges Composer 2.5 resolved
offline.
"""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boundary.folders import DATA_DIRECTORIES, names_tests
from boundary.manifests import protocol
from boundary.manifests.places import Place, stands_alone
from boundary.manifests.protocol import Ecosystem, Group, Reference
from boundary.manifests.shell import Commands
from boundary.manifests.sources import Source, Sources
from boundary.patterns import lineage
from boundary.problems import Problem
from boundary.tree import Tree, below, join, parent, resolve

if TYPE_CHECKING:
    from boundary.graph import Graph

_NO_PACKAGES = DATA_DIRECTORIES | {"vendor-bin", "stubs", "resources"}
_TOOLS = frozenset({"tools", "tool", "dev-tools"})
_PHPUNIT_SETTINGS = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
#: The packages that bring a test runner, each with its program. Of several, the first counts.
_RUNNERS = {
    "pestphp/pest": "pest",
    "phpunit/phpunit": "phpunit",
    "orchestra/testbench": "phpunit",
    "symfony/test-pack": "phpunit",
    "symfony/phpunit-bridge": "simple-phpunit",
}
_UPDATE = "composer update --no-interaction --no-install --no-scripts --no-audit"
# An update of a name that no package has adds and removes what the manifest asks for, and moves nothing else.
# If a locked version no longer fits, that fails, and a recent Composer can move as little as it must.
_REGENERATE = f"({_UPDATE} no/package || {_UPDATE} --minimal-changes)"


def _load(sources: Sources, directory: str) -> Source:
    from boundary.manifests.jsonfile import parse_json

    return sources.load(join(directory, "composer.json"), parse_json)


class Reader(protocol.Reader):
    def __init__(self, sources: Sources, directories: list[str]) -> None:
        from boundary.manifests.composer.links import Links
        from boundary.manifests.composer.parts import Parts

        self._sources = sources
        self._directories = directories
        self._parts = Parts(sources.tree, directories, self._manifest, self._candidates)
        self._links = Links(self._parts, self._manifest)

    def _manifest(self, directory: str) -> Source:
        return _load(self._sources, directory)

    def is_package(self, directory: str) -> bool:
        """A manifest with no code of its own only installs tools, unless it is published under a name."""
        manifest = self._manifest(directory)
        if manifest.broken or manifest.get("autoload"):
            return True
        if not manifest.exists or _TOOLS.intersection(directory.split("/")[-2:]):
            return False
        files = below(self._sources.tree.paths, directory)
        return bool(manifest.get("name")) or any(f.endswith(".php") and "/." not in f"/{f}" for f in files)

    def name(self, directory: str) -> str | None:
        return self._parts.name(directory)

    def _candidates(self, root: str) -> list[str]:
        """The directories below that may be its parts, as far as their paths tell."""
        tree, found = self._sources.tree, []
        for directory in below(self._directories, root):
            *above, own = directory[len(root) :].strip("/").split("/")
            hidden = any(name.startswith(".") or "{{" in name for name in (*above, own))
            if not hidden and not _holds_no_packages(above) and not _is_installed(tree, directory):
                found.append(directory)
        return found

    def members(self, directory: str) -> list[str]:
        from boundary.manifests.composer.repositories import path_repositories

        manifest = self._manifest(directory)
        urls = [repository.url for repository in path_repositories(manifest)]
        self._sources.expect_members(manifest, ("repositories",), urls)
        return list(self._parts.of(directory).members)

    def references(self, directory: str, group: Group) -> Iterator[Reference]:
        return (use for use in self._links.uses(directory, group.root) if isinstance(use, Reference))

    def gaps(self, directory: str, group: Group) -> Iterator[Problem]:
        yield from (use for use in self._links.uses(directory, group.root) if isinstance(use, Problem))
        loaded = self._parts.of(group.root).loaded
        if directory == group.root and loaded and self._has_own_code(group):
            message = "it loads its parts' code as its own, so no manifest tells which of them the rest uses"
        elif directory in loaded and not self._manifest(directory).get("require"):
            message = "it loads parts that have no 'require', so no manifest tells what those use"
        else:
            return
        root = self._manifest(group.root)
        key = next((key for key in ("replace", "autoload") if key in root.data), "extra")
        yield Problem(root.file, root.line(key), message)

    def _has_own_code(self, group: Group) -> bool:
        """Whether a folder of the group's root has PHP files that are in none of its parts."""
        parts = set(group.members) - {group.root}
        files = (file for file in below(self._sources.tree.paths, group.root) if file.endswith(".php"))
        return any(parts.isdisjoint(lineage(folder)) for folder in set(map(parent, files)) - {group.root})

    def outputs(self, directory: str, group: Group) -> list[str]:
        vendor = resolve(group.root, _folder(self._manifest(group.root), "vendor-dir"))
        return [vendor] if vendor else []

    def lock_files(self, root: str) -> list[str]:
        manifest = self._manifest(root)
        kept = manifest.exists and manifest.get("config", "lock") is not False
        return [join(root, "composer.lock")] if kept else []


def _folder(manifest: Source, key: str) -> str:
    """The setting `vendor-dir` or `bin-dir`."""
    vendor = manifest.text("config", "vendor-dir") or "vendor"
    if key == "vendor-dir":
        return vendor
    return (manifest.text("config", key) or "{$vendor-dir}/bin").replace("{$vendor-dir}", vendor)


def _holds_no_packages(names: list[str]) -> bool:
    """PHP names folders as it does namespaces: Tests, Fixtures."""
    return any(name.lower() in _NO_PACKAGES or names_tests(name) for name in names)


def _is_installed(tree: Tree, directory: str) -> bool:
    """Whether it is in a committed `vendor-dir`, of whatever name."""
    return join(parent(parent(directory)), "composer/installed.json") in tree


def _stands_alone(place: Place) -> bool:
    names = [name.lower() for name in place.names]
    if _NO_PACKAGES.intersection(names[:-1]) or (place.enclosed and names[-1] in _NO_PACKAGES):
        return False
    return not _is_installed(place.tree, place.directory) and stands_alone(place)


def _check(tree: Tree, root: str, manifest: Source) -> str | None:
    if manifest.get("scripts", "test"):
        return "composer run-script --no-interaction --timeout=0 test"  # or it is killed after five minutes
    required = {name.lower() for key in ("require", "require-dev") for name in manifest.table(key)}
    runner = next((program for name, program in _RUNNERS.items() if name in required), None)
    if runner and any(join(root, file) in tree for file in _PHPUNIT_SETTINGS):
        return shlex.quote(f"./{resolve('', _folder(manifest, 'bin-dir')) or 'vendor/bin'}/{runner}")
    return None


def _commands(tree: Tree, graph: "Graph", group: Group) -> Commands:
    manifest = _load(Sources(tree), group.root)
    if manifest.broken or not manifest.exists:
        return Commands()
    alone = group.members == [group.root] and not manifest.get("repositories")
    if alone and any(edge.file == manifest.file for edge in graph.edges):
        return Commands()  # only another package's repositories lead to what it requires
    vendor = resolve(group.root, _folder(manifest, "vendor-dir"))
    committed = vendor is not None and join(vendor, "autoload.php") in tree  # an install would rewrite it
    setup = None if committed else "composer install --no-interaction --no-progress"
    return Commands(setup, _REGENERATE, _check(tree, group.root, manifest))


ECOSYSTEM = Ecosystem(
    __name__,
    "composer.json",
    workspace_files=(),
    source_suffixes=(".php",),
    settings=(
        r"(phpunit|phpstan|psalm|phpcs|phpmd|infection|deptrac)([.-][\w.-]+)?\.(xml|neon|json5?|ya?ml|dist)"
        r"|(rector|ecs|monorepo-builder)\.php|pint\.json|symfony\.lock"
    ),
    stands_alone=_stands_alone,
    contention="is one Composer vendor directory: {} install into it",
    commands=_commands,
    programs=("composer",),
)
