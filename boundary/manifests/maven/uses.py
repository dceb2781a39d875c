"""The modules that a pom uses: as dependencies, as plugins, as its parent and as BOMs."""

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from boundary.manifests.maven.pomfile import PLACEHOLDER, Pom, is_default
from boundary.manifests.maven.versions import accepts
from boundary.manifests.protocol import Kind, Reference
from boundary.manifests.xmlfile import Element
from boundary.problems import Problem

_MAVENS_PLUGINS = "org.apache.maven.plugins"
#: The plugins that run for a jar without being named.
_BOUND = frozenset(f"maven-{name}-plugin" for name in ("resources", "compiler", "surefire", "jar"))
#: The lists in a plugin's configuration whose entries it resolves.
_ARTIFACT_LISTS = ("annotationProcessorPaths", "artifactItems", "protocPlugins")
_MAX_IMPORT_DEPTH = 32


class _Declared(NamedTuple):
    """An element that names an artifact, in the pom that holds it."""

    holder: Pom
    element: Element
    kind: Kind
    #: What it may come to, if not from the element itself.
    versions: list[str] | None = None


class _Managed(NamedTuple):
    versions: list[str]
    scope: str | None


class Catalogue:
    """The repository's modules by their coordinates, and what each of them uses."""

    def __init__(self, reactor_of: dict[Pom, str], is_reserved: Callable[[Pom], bool]) -> None:
        self._reactor_of = reactor_of
        self._is_reserved = is_reserved
        self._named: dict[str, list[Pom]] = {}
        for pom in reactor_of:
            if pom.top.tag:
                self._named.setdefault(pom.name, []).append(pom)
        self._possible: dict[str, bool] = {}
        self._managed: dict[tuple[Pom, tuple[str, ...]], _Managed | None] = {}
        self._boms: dict[Pom, list[Pom]] = {}

    def uses(self, pom: Pom) -> Iterator[Reference | Problem]:
        """The modules that it uses, and whatever may hide one."""
        yield from self._foundations(pom)
        for declared in (*self._dependencies(pom), *self._tools(pom)):
            for found in self._resolve(pom, declared):
                yield found if isinstance(found, Problem) else _reference(declared, found)

    def _foundations(self, pom: Pom) -> Iterator[Reference | Problem]:
        """Its parent and BOMs. Nobody waits for a reserved pom, so what that one rests on takes its place."""
        holders = [pom]
        for holder in holders:  # grows
            found: list[tuple[_Declared, Pom | Problem]] = []
            if holder.declared_parent is not None:
                declared = _Declared(holder, holder.declared_parent, "build")
                parents = [holder.parent] if holder.parent else self._resolve(holder, declared)
                found += ((declared, parent) for parent in parents)
            heir = pom if holder in pom.line_of_descent() else holder
            for entry in holder.imports:
                declared = _Declared(holder, entry, "build")
                found += ((declared, bom) for bom in self._resolve(heir, declared))
            for declared, used in found:
                if isinstance(used, Problem):
                    yield used
                elif not self._is_reserved(used) and used in self._reactor_of:
                    yield _reference(declared, used)
                elif used not in holders:
                    holders.append(used)

    def _dependencies(self, pom: Pom) -> Iterator[_Declared]:
        settled: set[tuple[str, ...]] = set()  # an heir's own entry replaces the one that it would inherit
        for holder, section in pom.inherited_sections():
            for entry in section.all("dependencies", "dependency"):
                if not any(map(self._may_be_here, self._names(pom, entry))):
                    continue
                if (key := _key(pom, entry)) in settled:
                    continue
                if section is holder.top:
                    settled.add(key)
                managed = self._management(pom, key) or _Managed([], None)
                scope = pom.value(entry.text_at("scope") or managed.scope or "compile")
                usual = section is holder.top or is_default(section)
                optional = not usual or pom.value(entry.text_at("optional") or "") == "true"
                kind: Kind = "optional" if optional else "peer" if scope == "provided" else "runtime"
                if scope != "system":  # that is a jar on the disk
                    yield _Declared(
                        holder, entry, "dev" if scope.startswith("test") else kind, managed.versions
                    )

    def _tools(self, pom: Pom) -> Iterator[_Declared]:
        """Extensions, the plugins that run for it, and what those are given."""
        running: list[tuple[Pom, Element]] = []
        settings: dict[str, list[tuple[Pom, Element]]] = {}
        for holder, section in pom.inherited_sections():
            for extension in section.all("build", "extensions", "extension"):
                yield _Declared(holder, extension, "build")
            for plugin in section.all("build", "plugins", "plugin"):
                if holder is pom or plugin.text_at("inherited") != "false":
                    running.append((holder, plugin))
            for plugin in section.all("build", "pluginManagement", "plugins", "plugin"):
                if holder is pom or plugin.text_at("inherited") != "false":
                    settings.setdefault(_artifact(pom, plugin), []).append((holder, plugin))
        names = {_artifact(pom, plugin) for _, plugin in running} | (
            _BOUND if pom.packaging != "pom" else set()
        )
        configured = running + [found for name in sorted(names) for found in settings.get(name, ())]
        versions: dict[str, str] = {}
        for _, plugin in configured:
            if version := plugin.text_at("version"):
                versions.setdefault(_artifact(pom, plugin), version)
        for holder, plugin in running:
            if version := versions.get(_artifact(pom, plugin)):
                yield _Declared(holder, plugin, "build", pom.values(version))
            elif plugin.text_at("groupId") not in (None, _MAVENS_PLUGINS):  # those have default versions
                yield _Declared(holder, plugin, "build")
        for holder, plugin in configured:
            for entry in _given_to(plugin, inherited=holder is not pom):
                if any(map(self._may_be_here, self._names(pom, entry))):
                    managed = self._management(pom, _key(pom, entry))
                    yield _Declared(holder, entry, "build", managed.versions if managed else None)

    def _names(self, pom: Pom, entry: Element) -> list[str]:
        group = entry.text_at("groupId")
        if not group:
            group = _MAVENS_PLUGINS if entry.tag == "plugin" else pom.written("groupId")
        return pom.values(f"{group}:{entry.text_at('artifactId') or ''}")

    def _may_be_here(self, name: str) -> bool:
        """Whether it is a module's name, or could be with some value for its unknown properties."""
        if name in self._named or "${" not in name:
            return name in self._named
        if name not in self._possible:
            pattern = PLACEHOLDER.sub("*", name)
            self._possible[name] = any(fnmatchcase(known, pattern) for known in self._named)
        return self._possible[name]

    def _resolve(self, pom: Pom, declared: _Declared) -> Iterator[Pom | Problem]:
        entry, reactor = declared.element, self._reactor_of.get(pom)

        def gap(message: str) -> Problem:
            return Problem(declared.holder.file, entry.line, message)

        written = entry.text_at("version")
        for name in filter(self._may_be_here, self._names(pom, entry)):
            if name not in self._named:
                yield gap(f"'{name}' may be a module, but no pom here gives its property a value")
                continue
            wanted = pom.values(written) if written else declared.versions or []
            together = [other for other in self._named[name] if self._reactor_of[other] == reactor]
            for other in together or self._named[name]:
                if other is pom:
                    continue
                fits = any(accepts(version, other.version) for version in wanted)
                is_implied = not other.version or (not wanted and (pom.infers or not _may_be_managed(pom)))
                # From another build, only `mvn install` brings it. But nothing else makes that snapshot.
                if (fits and other.is_snapshot) or (together and (fits or is_implied)):
                    yield other
                elif fits:
                    yield gap(f"'{name}' may come from a registry or from {other.file}, which is built apart")
                elif not wanted or any("${" in version for version in (*wanted, other.version)):
                    yield gap(f"'{name}' may be {other.file}, but the poms here do not settle its version")

    def _management(self, pom: Pom, key: tuple[str, ...], depth: int = 0) -> _Managed | None:
        """What `dependencyManagement` says of an artifact: the nearest entry, or else the first BOM's."""
        if (pom, key) not in self._managed and depth < _MAX_IMPORT_DEPTH:
            self._managed[pom, key] = None  # for BOMs that import each other
            imported = (self._management(bom, key, depth + 1) for bom in self._imported(pom))
            self._managed[pom, key] = _own_management(pom, key) or next(filter(None, imported), None)
        return self._managed.get((pom, key))

    def _imported(self, pom: Pom) -> list[Pom]:
        if pom not in self._boms:
            self._boms[pom] = [
                bom
                for holder in pom.line_of_descent()
                for entry in holder.imports
                for bom in self._resolve(pom, _Declared(holder, entry, "build"))
                if isinstance(bom, Pom)
            ]
        return self._boms[pom]


def _may_be_managed(pom: Pom) -> bool:
    """Whether a BOM, or a parent from a registry, could supply a version that no pom here states."""
    line = pom.line_of_descent()
    return line[-1].declared_parent is not None or any(holder.imports for holder in line)


def _own_management(pom: Pom, key: tuple[str, ...]) -> _Managed | None:
    # A classifier that names the platform is known only during a build.
    known = 3 if "${" in key[3] else 4

    def is_wanted(entry: Element) -> bool:
        return _key(pom, entry)[:known] == key[:known]

    found: list[Element] = []
    for holder in pom.line_of_descent():
        here = [(section, entry) for section, entry in holder.managed(key[1]) if is_wanted(entry)]
        found += (entry for _, entry in here)
        if any(section is holder.top for section, _ in here):
            break
    if not found:
        return None
    versions = [version for entry in found for version in pom.values(entry.text_at("version") or "")]
    return _Managed(list(filter(None, versions)), pom.value(found[0].text_at("scope") or "") or None)


def _given_to(plugin: Element, inherited: bool) -> Iterator[Element]:
    yield from plugin.all("dependencies", "dependency")
    executions = plugin.all("executions", "execution")
    for part in (plugin, *(e for e in executions if not inherited or e.text_at("inherited") != "false")):
        for configuration in part.all("configuration"):
            for setting in configuration.children:
                if setting.tag in _ARTIFACT_LISTS:
                    yield from setting.children


def _artifact(pom: Pom, entry: Element) -> str:
    return pom.value(entry.text_at("artifactId") or "")


def _key(pom: Pom, entry: Element) -> tuple[str, ...]:
    """What makes two entries the same dependency."""
    defaults = {"groupId": "${project.groupId}", "artifactId": "", "type": "jar", "classifier": ""}
    return tuple(pom.value(entry.text_at(tag) or default) for tag, default in defaults.items())


def _reference(declared: _Declared, used: Pom) -> Reference:
    line = next(declared.element.all("artifactId"), declared.element).line
    return Reference(used.directory, declared.kind, declared.holder.file, line)
