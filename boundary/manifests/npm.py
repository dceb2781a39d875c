"""package.json, with the workspaces of npm, pnpm, Yarn, Bun and Lerna.

A range that a member's version satisfies is an edge, after overrides and catalogs. pnpm links those only with
`linkWorkspacePackages`, or when `packageManager` names a version before 9.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from boundary.manifests import protocol
from boundary.manifests.globs import select
from boundary.manifests.jsonfile import parse_json, parse_jsonc, strings_in
from boundary.manifests.npm_overrides import Overrides
from boundary.manifests.places import Place, stands_alone
from boundary.manifests.protocol import Ecosystem, Group, Kind, Reference, from_fields
from boundary.manifests.semver import Version, parse_version, satisfies
from boundary.manifests.shell import Commands, from_root, in_each, mentions
from boundary.manifests.sources import Locator, Source, Sources
from boundary.manifests.tsconfig import compiler_outputs
from boundary.manifests.yamlfile import parse_yaml_file
from boundary.patterns import lineage
from boundary.problems import Problem
from boundary.tree import Tree, join, parent, resolve
from boundary.waves import arrange

if TYPE_CHECKING:
    from boundary.graph import Graph

_SECTIONS: dict[str, Kind] = {
    "dependencies": "runtime",
    "optionalDependencies": "optional",
    "devDependencies": "dev",
    "peerDependencies": "peer",
}
_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_YARN_STATE = (".pnp.cjs", ".pnp.js", ".pnp.loader.mjs", ".pnp.data.json", ".yarn/install-state.gz")
_PATH = re.compile(r"(?:file:|link:|portal:|workspace:(?=\.)|(?=\.\.?(?:/|\Z)))(.*)", re.DOTALL)
_ALIAS = re.compile(r"(@?[^@]+)@(.*)")
_ANY_MEMBER = ("workspace:*", "workspace:^")
_INSTALLED = {"node_modules", "bower_components"}
_FRAMEWORK_OUTPUTS = {"next": ".next", "nuxt": ".nuxt", "@sveltejs/kit": ".svelte-kit", "turbo": ".turbo"}


@dataclass
class _Rules:
    """How one workspace's package manager resolves a dependency."""

    manager: str
    links_ranges: bool  # a plain range that a member's version satisfies
    links_root: bool
    overrides: Overrides
    catalogs: dict[str, Any]


def _parse_npmrc(text: str, file: str) -> tuple[Any, Locator]:
    pairs = (re.sub("[#;].*", "", line).partition("=") for line in text.split("\n"))
    return {key.strip(): value.strip().strip("\"'") for key, _, value in pairs}, lambda keys, entry: 1


class Reader(protocol.Reader):
    def __init__(self, sources: Sources, directories: list[str]) -> None:
        self._sources = sources
        self._directories = [d for d in directories if _INSTALLED.isdisjoint(d.split("/"))]
        self._rules: dict[str, _Rules] = {}
        self._manifests: dict[str, Source] = {}
        self._rush: dict[str, str | None] = {}
        self._gaps: dict[str, list[Problem]] = {}
        # Only Bun allows comments in package.json.
        self._parse = parse_jsonc if "bun.lock" in sources.tree or "bun.lockb" in sources.tree else parse_json

    def _manifest(self, directory: str) -> Source:
        if directory not in self._manifests:
            self._manifests[directory] = self._sources.load(join(directory, "package.json"), self._parse)
        return self._manifests[directory]

    def _pnpm(self, directory: str) -> Source:
        return self._sources.load(join(directory, "pnpm-workspace.yaml"), parse_yaml_file)

    def is_package(self, directory: str) -> bool:
        # A file that only says {"type": "module"} is a marker for Node.
        manifest = self._manifest(directory)
        return manifest.broken or any(
            k in manifest.data for k in ("name", "scripts", "workspaces", *_SECTIONS)
        )

    def name(self, directory: str) -> str | None:
        return self._manifest(directory).text("name")

    def members(self, directory: str) -> list[str]:
        pnpm = self._pnpm(directory)
        if pnpm.exists:
            return select(self._directories, directory, pnpm.strings("packages"), hidden=False)
        members = self._listed(directory)
        if members and self.manager(directory) == "yarn":
            seen = {directory, *members}
            for member in members:  # grows: Yarn's workspaces nest
                members += (new := [inner for inner in self._listed(member) if inner not in seen])
                seen.update(new)
        lerna = self._sources.load(join(directory, "lerna.json"), parse_jsonc)
        if members or not lerna.exists:
            return members
        return select(self._directories, directory, lerna.strings("packages") or ["packages/*"], hidden=False)

    def _listed(self, directory: str) -> list[str]:
        manifest = self._manifest(directory)
        keys = ("workspaces", "packages") if isinstance(manifest.get("workspaces"), dict) else ("workspaces",)
        return select(self._directories, directory, manifest.strings(*keys), hidden=False)

    def manager(self, root: str) -> str:
        declared = (self._manifest(root).text("packageManager") or "").partition("@")[0]
        if self._pnpm(root).exists:
            return "pnpm"
        if declared in _LOCK_FILES.values():
            return declared
        signs = {**_LOCK_FILES, ".yarnrc.yml": "yarn"}
        return next((tool for name, tool in signs.items() if join(root, name) in self._sources.tree), "npm")

    def _read_rules(self, root: str) -> _Rules:
        manifest, pnpm, manager = self._manifest(root), self._pnpm(root), self.manager(root)
        yarnrc = self._sources.load(join(root, ".yarnrc.yml"), parse_yaml_file)
        if manager == "pnpm":
            npmrc = self._sources.load(join(root, ".npmrc"), _parse_npmrc)
            setting = pnpm.text("linkWorkspacePackages") or npmrc.text("link-workspace-packages")
            before_9 = re.match(r"pnpm@[1-8]\.", manifest.text("packageManager") or "")
            links = setting.lower() in ("true", "deep") if setting else bool(before_9)
        else:
            links = yarnrc.text("enableTransparentWorkspaces") != "false"
        catalogs: dict[str, Any] = {}
        for source, at in ((manifest, ()), (manifest, ("workspaces",)), (yarnrc, ()), (pnpm, ())):
            catalogs |= source.table(*at, "catalogs")
            if default := source.table(*at, "catalog"):
                catalogs["default"] = default
        links_root = manager == "pnpm" or yarnrc.exists
        return _Rules(manager, links, links_root, Overrides(manager, manifest, pnpm), catalogs)

    def references(self, directory: str, group: Group) -> Iterator[Reference]:
        if group.root not in self._rules:
            self._rules[group.root] = self._read_rules(group.root)
        rules, manifest = self._rules[group.root], self._manifest(directory)
        # npm links every member into the root, whatever range the root asks for.
        always = group.named if rules.manager == "npm" and directory == group.root else {}
        named, overridden = group.named, rules.overrides.by_name
        file, locate = manifest.file, manifest.locate
        for section, kind in _SECTIONS.items():
            if section not in manifest.data:
                continue
            for key, spec in manifest.table(section).items():
                if spec in _ANY_MEMBER and key not in overridden and len(only := named.get(key) or []) == 1:
                    yield from_fields(Reference, (only[0], kind, file, locate((section, key), None)))
                    continue
                if not isinstance(spec, str):
                    manifest.warn(
                        (section, key), f"the version of '{key}' is no string, so it was skipped", key
                    )
                    continue
                base = directory
                if key in always:
                    spec = "workspace:*"
                elif key in overridden and (new := rules.overrides.apply(manifest, key, spec)):
                    spec, base = new, group.root
                if spec.startswith("catalog:"):
                    catalog = rules.catalogs.get(spec.removeprefix("catalog:") or "default")
                    spec, base = str(catalog.get(key)) if isinstance(catalog, dict) else spec, group.root
                target = self._target(key, spec, base, group, rules)
                if target is not None:
                    yield Reference(target, kind, file, locate((section, key), None))
                elif spec.startswith("workspace:") and not self.unread(directory):
                    message = f"'{key}' is '{spec}', but no workspace member fits"
                    gap = Problem(manifest.file, manifest.line(section, key), message)
                    self._gaps.setdefault(directory, []).append(gap)

    def gaps(self, directory: str, group: Group) -> list[Problem]:
        return self._gaps.get(directory, [])

    def unread(self, directory: str) -> str | None:
        """Rush links its projects by rules of its own."""
        if (holder := parent(directory)) not in self._rush:
            files = (join(above, "rush.json") for above in lineage(holder))
            self._rush[holder] = next((file for file in files if file in self._sources.tree), None)
        return self._rush[holder]

    def _target(self, name: str, spec: str, base: str, group: Group, rules: _Rules) -> str | None:
        if spec.startswith("npm:") and rules.manager in ("pnpm", "yarn"):
            # pnpm links an alias as it does a plain range; Yarn 2 and later only a range with the prefix.
            alias = _ALIAS.fullmatch(spec[4:])
            if alias and rules.manager == "pnpm":
                name, spec = alias.groups()
            elif not alias and rules.links_root:
                spec = spec[4:]
        if path := _PATH.match(spec):
            return None if spec.endswith((".tgz", ".tar.gz", ".tar")) else resolve(base, path[1])
        if spec.startswith("workspace:"):
            wanted = spec.removeprefix("workspace:")
            if alias := _ALIAS.fullmatch(wanted):
                name, wanted = alias.groups()
            candidates = group.named.get(name, [])
            if len(candidates) > 1:
                candidates = [d for d in candidates if satisfies(self._version(d), wanted)] or candidates
        elif rules.links_ranges and name in group.named:
            linked = (d for d in group.named[name] if d != group.root or rules.links_root)
            candidates = [d for d in linked if satisfies(self._version(d), spec)]
        else:
            return None
        if len(candidates) > 1:
            return max(candidates, key=lambda d: parse_version(self._version(d)) or Version(()))
        return candidates[0] if candidates else None

    def _version(self, directory: str) -> str | None:
        return self._manifest(directory).text("version")

    def outputs(self, directory: str, group: Group) -> Iterator[str]:
        yield join(group.root, "node_modules")
        manifest = self._manifest(directory)
        for section in ("dependencies", "devDependencies"):
            if section in manifest.data and not _FRAMEWORK_OUTPUTS.keys().isdisjoint(
                used := manifest.table(section)
            ):
                yield from (join(directory, out) for name, out in _FRAMEWORK_OUTPUTS.items() if name in used)
        yield from compiler_outputs(self._sources, directory)
        for key in ("main", "module", "types"):
            if key not in manifest.data:
                continue
            # An entry point in a directory that holds no source is built.
            top, slash, _ = (manifest.text(key) or "").removeprefix("./").partition("/")
            if slash and top not in ("", ".", ".."):
                yield join(directory, top)

    def lock_files(self, root: str) -> list[str]:
        tree, manager = self._sources.tree, self.manager(root)
        present = [join(root, name) for name in _LOCK_FILES if join(root, name) in tree]
        locks = present or [join(root, next(name for name, tool in _LOCK_FILES.items() if tool == manager))]
        return locks + (self._committed_install(root) if manager == "yarn" else [])

    def _committed_install(self, root: str) -> list[str]:
        """What Yarn's zero-installs keep in git. Like the lock file, it changes with any dependency."""
        tree = self._sources.tree
        settings = self._sources.load(join(root, ".yarnrc.yml"), parse_yaml_file)
        found = [path for name in _YARN_STATE if (path := join(root, name)) in tree]
        cache = resolve(root, settings.text("cacheFolder") or ".yarn/cache")
        # Until the first dependency, the cache is empty and only the other files tell.
        if cache and cache != root and (found or tree.has_directory(cache)):
            found.append(cache)
        return found


def _stands_alone(place: Place) -> bool:
    """A folder that rush.json names is a project, wherever it lies. An inner rush.json is a fixture."""
    if stands_alone(place):
        return True
    roots = [above for above in lineage(parent(place.directory)) if join(above, "rush.json") in place.tree]
    if not roots:
        return False
    folder = place.directory[len(roots[-1]) :].lstrip("/")
    return mentions(place.tree, join(roots[-1], "rush.json"), f'"{folder}"'.encode(errors="replace"))


class _Manager(NamedTuple):
    program: str
    install: str
    update_lock: str
    #: Runs the script {} in every member that has it, if the manager can.
    everywhere: str | None
    #: The same with dependencies first, if the manager can.
    in_order: str | None
    #: In the directory of the member {name}: runs its {script}, and passes if it has none.
    if_present: str | None
    #: In a member's directory: builds all that its manifest leads to and then the member, if the manager can.
    build_upward: str | None = None


_NPM_EVERYWHERE = "npm run {} --workspaces --if-present"
_NPM_IF_PRESENT = "npm run {script} --if-present"
_PNPM_EVERYWHERE = "pnpm -r --if-present run {}"
_BUN_EVERYWHERE = "bun run --filter '*' {}"
# With CI set, pnpm and Yarn refuse to touch the lock file unless they are told otherwise.
_MANAGERS = {
    "npm": _Manager(
        "npm",
        "npm install",
        "npm install --package-lock-only --ignore-scripts",
        _NPM_EVERYWHERE,
        None,
        _NPM_IF_PRESENT,
    ),
    "pnpm": _Manager(
        "pnpm",
        # Without a terminal to ask at, it would give up where it has to replace node_modules.
        "pnpm install --no-frozen-lockfile --config.confirmModulesPurge=false",
        "pnpm install --lockfile-only --no-frozen-lockfile",
        _PNPM_EVERYWHERE,
        _PNPM_EVERYWHERE,
        "pnpm --if-present run {script}",
        "pnpm --filter '{.}...' --if-present run build",
    ),
    "yarn": _Manager(
        "yarn",
        "yarn install --non-interactive",
        "yarn install --non-interactive --ignore-scripts",
        _NPM_EVERYWHERE,
        None,
        _NPM_IF_PRESENT,
    ),
    "bun": _Manager(
        "bun",
        "bun install",
        "bun install --lockfile-only",
        _BUN_EVERYWHERE,
        _BUN_EVERYWHERE,
        # Without a filter, it would fall back on the system's program `test`.
        "bun run --if-present --filter {name} {script}",
    ),
}
_BERRY = _Manager(
    "yarn",
    "yarn install --no-immutable",
    "yarn install --mode=update-lockfile",
    "yarn workspaces foreach --all run {}",
    "yarn workspaces foreach --all --topological-dev run {}",
    "yarn workspaces foreach --all --include {name} run {script}",
    "yarn workspaces foreach --recursive --topological-dev run build",
)
CHECKING_SCRIPTS = ("test", "check", "typecheck", "build")
_ENTRY_POINTS = ("main", "module", "types", "typings", "exports", "bin")


class Scripts:
    """The scripts of a group's packages, and those that check it."""

    def __init__(self, sources: Sources, group: Group) -> None:
        self._sources = sources
        self.manager = _manager(sources, group)
        found = [
            name for name in CHECKING_SCRIPTS if any(self.has(d, name) for d in (group.root, *group.members))
        ]
        #: The first of them that the root or a member has.
        self.checking = found[0] if found else None
        self.builds_first = (
            self.checking not in (None, "build")
            and "build" in found
            and any(map(self.exports_build_output, group.members))
        )

    def manifest(self, directory: str) -> Source:
        return _manifest(self._sources, directory)

    def has(self, directory: str, name: str) -> bool:
        script = self.manifest(directory).text("scripts", name)
        return bool(script) and "no test specified" not in (script or "")

    def exports_build_output(self, directory: str) -> bool:
        """Whether an entry point is a file that the repository does not hold."""
        entries = strings_in([self.manifest(directory).get(key) for key in _ENTRY_POINTS])
        # One may leave out its extension, or end in a wildcard.
        starts = (resolve(directory, entry.partition("*")[0]) for entry in entries)
        return any(start and not self._sources.tree.has_prefix(start) for start in starts)


def _commands(tree: Tree, graph: "Graph", group: Group) -> Commands:
    sources = Sources(tree)
    if Reader(sources, []).unread(group.root):
        return Commands()
    scripts = Scripts(sources, group)
    manager = scripts.manager

    def run(name: str) -> str:
        alone = f"{manager.program} run {name}"
        if scripts.has(group.root, name):
            return alone
        if everywhere := manager.in_order if name == "build" else manager.everywhere:
            return everywhere.format(name)
        members = [member for member in _dependencies_first(graph, group) if scripts.has(member, name)]
        return in_each(alone, [from_root(group, member) for member in members])

    names = filter(None, ["build" if scripts.builds_first else None, scripts.checking])
    return Commands(manager.install, manager.update_lock, " && ".join(map(run, names)) or None)


def _manifest(sources: Sources, directory: str) -> Source:
    return sources.load(join(directory, "package.json"), parse_jsonc)


def _manager(sources: Sources, group: Group) -> _Manager:
    tree, name = sources.tree, Reader(sources, []).manager(group.root)
    pinned = _manifest(sources, group.root).text("packageManager") or ""
    settings, lock = join(group.root, ".yarnrc.yml"), join(group.root, "yarn.lock")
    if name != "yarn" or not (
        settings in tree or re.match(r"yarn@(?!1\.)", pinned) or mentions(tree, lock, b"\n__metadata:")
    ):
        return _MANAGERS[name]
    manager = _BERRY
    if group.lock_files != [lock]:  # zero-installs, which only a whole install brings up to date
        manager = manager._replace(update_lock=f"{manager.install} --mode=skip-build")
    # Yarn 2 and 3 write lock files of versions 4 to 6, and leave `foreach` to a plugin.
    before_4 = re.match(r"yarn@[23]\.", pinned) or any(
        mentions(tree, lock, b"__metadata:\n  version: %d\n" % version) for version in (4, 5, 6)
    )
    if before_4 and not mentions(tree, settings, b"plugin-workspace-tools"):
        manager = manager._replace(everywhere=None, in_order=None, if_present=None, build_upward=None)
    return manager


def _dependencies_first(graph: "Graph", group: Group) -> list[str]:
    uses: dict[str, list[str]] = {member: [] for member in group.members}
    for edge in graph.edges:
        # An import may be a test's, and close a cycle that the build does not have.
        if edge.kind != "import" and edge.source in uses and edge.target in uses:
            uses[edge.source].append(edge.target)
    return [member for wave in arrange(uses).waves for member in wave]


ECOSYSTEM = Ecosystem(
    __name__,
    "package.json",
    workspace_files=("pnpm-workspace.yaml", "lerna.json"),
    source_suffixes=(
        ".js",
        ".jsx",
        ".mjs",
        ".cjs",
        ".ts",
        ".tsx",
        ".mts",
        ".cts",
        ".vue",
        ".svelte",
        ".astro",
    ),
    settings=r"[tj]sconfig.*\.json|(turbo|nx|biome|deno)\.jsonc?|bunfig\.toml",
    stands_alone=_stands_alone,
    contention="is hoisted: {} install into it",
    commands=_commands,
    programs=tuple(_MANAGERS),
    resolution_files=(".npmrc", ".yarnrc.yml"),
)
