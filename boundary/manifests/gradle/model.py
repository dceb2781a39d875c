"""What is learnt of a Gradle build: its projects, and what each of them declares."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from boundary.manifests.protocol import Kind, Reference
from boundary.problems import Problem

#: The end of each warning about a gap.
MAY_HIDE = ", so edges may be missing from the plan"


class Module(NamedTuple):
    """A dependency by 'group:name', for which a project may be substituted."""

    coordinates: str
    kind: Kind
    file: str
    line: int


@dataclass(eq=False)
class Project:
    name: str
    #: None if it is computed, or lies outside the repository.
    directory: str | None
    parent: "Project | None" = field(default=None, repr=False)
    children: dict[str, "Project"] = field(default_factory=dict, repr=False)
    #: Whether the settings name it, and not only a project below it.
    listed: bool = True
    #: False for the stand-in for whatever project a script computes, and for one whose place is computed.
    is_known: bool = True
    #: The name of its build script, if that is not the usual one.
    script: str | None = None
    properties: dict[str, Any] = field(default_factory=dict, repr=False)
    #: The ids of its plugins. One that may not be applied maps to False.
    plugins: dict[str, bool] = field(default_factory=dict)
    #: Whether it has a plugin whose source was not followed, and which may apply others or set its group.
    has_unread_plugins: bool = False
    references: list[Reference] = field(default_factory=list)
    #: The dependencies on which a computed condition decides.
    doubts: list[Reference] = field(default_factory=list)
    modules: list[Module] = field(default_factory=list)
    #: From 'group:name' to the project that its own resolution rules put in that place.
    substitutes: dict[str, "Project"] = field(default_factory=dict, repr=False)
    #: The projects whose tasks or output it uses outside any dependency.
    reaches: list[Reference] = field(default_factory=list)
    gaps: list[Problem] = field(default_factory=list)

    @property
    def path(self) -> str:
        return ":" + ":".join(reversed([project.name for project in self.lineage() if project.parent]))

    def lineage(self) -> Iterator["Project"]:
        project: Project | None = self
        while project:
            yield project
            project = project.parent

    def family(self) -> list["Project"]:
        """Itself and all below it, parents first."""
        found = [self]
        for project in found:
            found += [child for _, child in sorted(project.children.items())]
        return found

    def find(self, path: str) -> "Project | None":
        """The project at a path, which starts at the root if it starts with a colon."""
        project: Project | None = list(self.lineage())[-1] if path.startswith(":") else self
        for name in filter(None, path.split(":")):
            project = project.children.get(name) if project else None
        return project


@dataclass(eq=False)
class Build:
    directory: str
    root: Project
    #: The directories of the builds that it includes, each with its own substitutions, if it has any.
    included: dict[str, dict[str, str]] = field(default_factory=dict)
    #: Those of them that only bring plugins.
    plugins_only: set[str] = field(default_factory=set)
    #: The file of each version catalog, by its name in scripts.
    catalogs: dict[str, str] = field(default_factory=dict)
    #: Directories with a build script that settings which compute their projects may mean.
    adopted: list[Project] = field(default_factory=list)
    #: What the settings compute.
    gaps: list[Problem] = field(default_factory=list)
    #: Whether projects are put in computed places, so that a path says nothing of a directory.
    moves_projects: bool = False
    #: The scripts that it applies by their paths.
    scripts: set[str] = field(default_factory=set)
    #: The plugins that it makes: each id, or None for a computed one, with its class and project.
    plugin_classes: list[tuple[str | None, str, Project]] = field(default_factory=list)
    #: The closures that its settings run for every project.
    hooks: list[Any] = field(default_factory=list)

    def projects(self) -> list[Project]:
        return [*self.root.family(), *self.adopted]


class Part(NamedTuple):
    """One of Gradle's objects other than a project, such as the `dependencies` of the owner."""

    name: str
    owner: Any = None
    detail: Any = None
