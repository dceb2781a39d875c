"""package.json, with the workspaces of npm, pnpm, Yarn, Bun and Lerna."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from boundary.manifests.globs import select
from boundary.manifests.jsonfile import parse_json, parse_jsonc
from boundary.manifests.npm_overrides import Overrides
from boundary.manifests.protocol import Group, Kind, Reference
from boundary.manifests.semver import Version, parse_version, satisfies
from boundary.manifests.sources import Locator, Source, Sources
from boundary.manifests.tsconfig import compiler_outputs
from boundary.manifests.yamlfile import parse_yaml_file
from boundary.tree import join, resolve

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


class Reader:
    def __init__(self, sources: Sources, directories: list[str]) -> None:
        self._sources = sources
        self._directories = [d for d in directories if _INSTALLED.isdisjoint(d.split("/"))]
        self._rules: dict[str, _Rules] = {}
        self._manifests: dict[str, Source] = {}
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
            links = setting in ("true", "deep") if setting else bool(before_9)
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
        for section, kind in _SECTIONS.items():
            if section not in manifest.data:
                continue
            for key, spec in manifest.table(section).items():
                if not isinstance(spec, str):
                    continue
                base = directory
                if key in always:
                    spec = "workspace:*"
                elif key in rules.overrides.by_name and (new := rules.overrides.apply(manifest, key, spec)):
                    spec, base = new, group.root
                if spec.startswith("catalog:"):
                    catalog = rules.catalogs.get(spec.removeprefix("catalog:") or "default")
                    spec, base = str(catalog.get(key)) if isinstance(catalog, dict) else spec, group.root
                target = self._target(key, spec, base, group, rules)
                if target is not None:
                    yield Reference(target, kind, manifest.file, manifest.locate((section, key), None))
                elif spec.startswith("workspace:"):
                    manifest.warn((section, key), f"'{key}' is '{spec}', but no workspace member fits")

    def _target(self, name: str, spec: str, base: str, group: Group, rules: _Rules) -> str | None:
        if spec in ("workspace:*", "workspace:^") and len(only := group.named.get(name, [])) == 1:
            return only[0]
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
        for section in manifest.data.keys() & ("dependencies", "devDependencies"):
            for name in manifest.table(section).keys() & _FRAMEWORK_OUTPUTS.keys():
                yield join(directory, _FRAMEWORK_OUTPUTS[name])
        yield from compiler_outputs(self._sources, directory)
        for key in manifest.data.keys() & ("main", "module", "types"):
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
