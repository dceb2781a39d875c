"""pom.xml. A pom and the modules that it lists, at any depth, are built together: a reactor.

The scope `test` is of kind `dev`, and `provided` of kind `peer`. Plugins, parents and BOMs are `build` edges,
but a reserved parent or BOM is none, since no ordinary task can change it. Between separate builds, only a
snapshot is an edge.

Its accuracy was measured on gson, netty, dubbo, maven, dropwizard, feign and shiro, against Maven 3.8's model
builder, offline, once for each profile. Edges of kind `import` were left out.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from boundary.manifests import protocol
from boundary.manifests.places import Place, may_nest, stands_alone
from boundary.manifests.protocol import Ecosystem, Group, Reference
from boundary.manifests.shell import Commands
from boundary.manifests.sources import Sources
from boundary.patterns import lineage
from boundary.problems import Problem
from boundary.tree import Tree, join, parent

if TYPE_CHECKING:
    from boundary.graph import Graph
    from boundary.manifests.maven.pomfile import Pom
    from boundary.manifests.maven.uses import Catalogue

_LISTS = (("modules", "module"), ("subprojects", "subproject"))
_NO_PROJECTS = frozenset({"archetype-resources", "META-INF", "target"})


class Reader(protocol.Reader):
    def __init__(self, sources: Sources, directories: list[str]) -> None:
        from boundary.manifests.maven.pomfile import Poms

        self._sources = sources
        self._poms = Poms(sources)
        self._reactors: dict[str, list[Pom]] = {}
        #: A module may name its pom, so a directory can hold several, or one that is not pom.xml.
        self._poms_in: dict[str, list[Pom]] = {}
        self._listed: dict[Pom, list[Pom]] = {}
        #: Listed directories that have no pom, as Tycho and Polyglot Maven allow, and where each is listed.
        self._without_pom: dict[Pom, dict[str, Problem]] = {}
        self._gaps: dict[str, list[Problem]] = {}
        self._uses: dict[str, list[Reference | Problem]] = {}

    def _pom(self, directory: str) -> "Pom":
        return self._poms.read(join(directory, "pom.xml"))

    def is_package(self, directory: str) -> bool:
        """An aggregator is a project like any other to Maven, and may be depended on."""
        pom = self._pom(directory)
        return pom.file in self._sources.tree and not self._is_listed_beside(pom)

    def _is_listed_beside(self, pom: "Pom") -> bool:
        """In a flat layout the parent lies beside its modules, and it is the one to bring them in."""
        above = pom.parent
        return (
            above is not None
            and above.directory not in lineage(pom.directory)
            and above.file == join(parent(pom.directory), f"{above.directory.rpartition('/')[2]}/pom.xml")
            and "/." not in f"/{above.directory}"
            and pom in self._modules(above)
        )

    def name(self, directory: str) -> str | None:
        poms = self._poms_in.get(directory)
        return poms[0].name if poms and poms[0].written("artifactId") else None

    def members(self, directory: str) -> list[str]:
        if directory not in self._reactors and self.is_package(directory):
            reactor = self._reactors[directory] = [self._pom(directory)]
            seen = set(reactor)
            for pom in reactor:  # grows
                reactor += (module for module in self._modules(pom) if module not in seen)
                seen.update(self._modules(pom))
                if pom not in (here := self._poms_in.setdefault(pom.directory, [])):
                    here.append(pom)
            self._poms.find_parents(reactor, among=reactor)
        reactor = self._reactors.get(directory, [])
        return [d for pom in reactor for d in (pom.directory, *self._without_pom[pom])]

    def _modules(self, pom: "Pom") -> list["Pom"]:
        """The poms that it lists, in any profile."""
        if pom not in self._listed:
            tree, files = self._sources.tree, []
            without_pom = self._without_pom[pom] = {}
            entries = [entry for section in pom.sections for tags in _LISTS for entry in section.all(*tags)]
            for line, text in [(entry.line, text) for entry in entries for text in pom.values(entry.text)]:
                path = pom.path(text)
                if file := self._poms.file_at(path):
                    files.append(file)
                elif "${" in text and path is None:
                    message = f"the module '{text}' is left out: no pom here gives its property a value"
                    self._gaps.setdefault(pom.directory, []).append(Problem(pom.file, line, message))
                elif path and tree.has_directory(path):
                    message = f"the module {path} has no pom.xml, so its dependencies are not known"
                    without_pom[path] = Problem(pom.file, line, message)
                    self._gaps.setdefault(path, []).append(without_pom[path])
                elif path and tree.lacks(path):
                    self._sources.warn_of_missing(path, pom.file, line)
            listed = any(child.tag in dict(_LISTS) for child in pom.top.children)
            if not entries and not listed and pom.infers and pom.packaging == "pom":
                inside = (join(pom.directory, f"{name}/pom.xml") for name in tree.names_in(pom.directory))
                files = [file for file in inside if file in tree]
            self._listed[pom] = [self._poms.read(file) for file in dict.fromkeys(files)]
        return self._listed[pom]

    def _is_reserved(self, pom: "Pom") -> bool:
        """Whether it is the root's, or brings in a module that was not found to stand alone before."""
        return pom.file == "pom.xml" or any(
            m.directory not in self._reactors for m in self._listed.get(pom, ())
        )

    @cached_property
    def _catalogue(self) -> "Catalogue":
        """Made once the reactors are known. A pom that is in several counts to the largest."""
        from boundary.manifests.maven.uses import Catalogue

        by_size = sorted(self._reactors.items(), key=lambda item: len(item[1]))
        reactor_of = {pom: root for root, reactor in by_size for pom in reactor}
        self._poms.find_parents(list(reactor_of), among=[pom for pom in reactor_of if pom.is_snapshot])
        return Catalogue(reactor_of, self._is_reserved)

    def _used_by(self, directory: str) -> list[Reference | Problem]:
        if directory not in self._uses:
            poms = self._poms_in.get(directory, ())
            self._uses[directory] = [use for pom in poms for use in self._catalogue.uses(pom)]
        return self._uses[directory]

    def references(self, directory: str, group: Group) -> Iterator[Reference]:
        return (use for use in self._used_by(directory) if isinstance(use, Reference))

    def gaps(self, directory: str, group: Group) -> Iterator[Problem]:
        yield from self._gaps.get(directory, ())
        yield from (use for use in self._used_by(directory) if isinstance(use, Problem))
        for pom in self._poms_in.get(directory, ()):
            if pom.top.tag not in ("project", ""):
                yield Problem(pom.file, pom.top.line, "the top element is not <project>, so this is no pom")
            if pom.packaging.startswith("eclipse-"):
                line = next(pom.top.all("packaging")).line
                yield Problem(
                    pom.file, line, "Tycho takes dependencies from Eclipse's files, which are not read"
                )
            for holder in pom.line_of_descent():
                if self._sources.is_broken(holder.file) and holder.file != join(directory, "pom.xml"):
                    yield Problem(holder.file, None, "it is broken, so some modules may lack edges")
                for mixin in holder.top.all("mixins", "mixin"):
                    yield Problem(holder.file, mixin.line, "a mixin may add dependencies, and is not read")

    def outputs(self, directory: str, group: Group) -> Iterator[str]:
        for pom in self._poms_in.get(directory, ()):
            custom = (holder.top.text_at("build", "directory") for holder in pom.line_of_descent())
            if path := pom.path(next(filter(None, custom), "target")):
                yield path

    def lock_files(self, root: str) -> list[str]:
        return []

    def configuration(self, root: str) -> list[str]:
        aggregators = [pom.file for pom in self._reactors.get(root, [])[1:] if self._is_reserved(pom)]
        return [*(join(root, name) for name in (".mvn", "mvnw", "mvnw.cmd")), *aggregators]


def _stands_alone(place: Place) -> bool:
    """A Maven project keeps its own files in `src`, so a pom elsewhere in one is another project."""
    if _NO_PROJECTS.intersection(place.names) or "/src/it/" in f"/{place.directory}/":
        return False
    if place.outer and place.outer.ecosystem == "maven":
        return may_nest(place) and not {"it", "its"}.intersection(place.names[:-1])
    return stands_alone(place)


def _program(tree: Tree, root: str) -> str:
    """The wrapper is started through its shell, since it is often committed without leave to execute it."""
    script = join(root, "mvnw")
    if script in tree and join(root, ".mvn/wrapper/maven-wrapper.properties") in tree:
        first = (tree.read_source(script) or b"").partition(b"\n")[0]
        if first.startswith(b"#!") and not first.endswith(b"\r"):
            return "bash ./mvnw" if b"bash" in first else "sh ./mvnw"
    return "mvn"


def _commands(tree: Tree, graph: "Graph", group: Group) -> Commands:
    members = set(group.members)
    if any(e.source in members and e.target not in members and e.file.endswith(".xml") for e in graph.edges):
        return Commands()  # it would be built against whatever was last installed in ~/.m2
    # `test` makes no jars, which a module that is unpacked or shaded needs, and `verify` may ask for a key.
    return Commands(check=f"{_program(tree, group.root)} --batch-mode package")


ECOSYSTEM = Ecosystem(
    __name__,
    "pom.xml",
    workspace_files=(),
    source_suffixes=(".java", ".kt", ".scala", ".groovy"),
    settings=r"mvnw(\.cmd)?|lombok\.config|checkstyle(-suppressions)?\.xml",
    stands_alone=_stands_alone,
    commands=_commands,
    programs=("mvn",),
)
