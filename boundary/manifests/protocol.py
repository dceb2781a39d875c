"""What a module tells about its ecosystem. Directories are relative to the root, which is ''."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from boundary.manifests.places import Place, stands_alone
from boundary.manifests.shell import Commands
from boundary.problems import Problem
from boundary.tree import Tree

if TYPE_CHECKING:
    from boundary.graph import Graph

Kind = Literal["runtime", "dev", "build", "peer", "optional", "import"]

#: Makes a NamedTuple from its class and its fields in half the time, for loops over every edge.
from_fields = tuple.__new__


class Reference(NamedTuple):
    """A dependency that resolves to the directory `target`, and where it is declared."""

    target: str
    kind: Kind
    file: str
    line: int


@dataclass(eq=False)
class Group:
    """Packages that the toolchain resolves together: a declared workspace, or one package alone."""

    ecosystem: str
    root: str
    members: list[str] = field(default_factory=list)
    named: dict[str, list[str]] = field(default_factory=dict)
    lock_files: list[str] = field(default_factory=list)
    #: The files and directories that configure all of its members.
    configuration: list[str] = field(default_factory=list)


class Ecosystem(NamedTuple):
    """What is known of an ecosystem before any of its files is read. A file's name may be '*.ending'."""

    #: The module that has its `Reader`.
    module: str
    manifest: str
    #: Files that list members, and are no manifest.
    workspace_files: tuple[str, ...]
    source_suffixes: tuple[str, ...]
    #: What a manifest may be called instead.
    other_manifests: tuple[str, ...] = ()
    #: Files that say the rest of what a manifest does. Like it, they belong to the owner of a lone package.
    manifest_parts: tuple[str, ...] = ()
    #: False if its manifests are only known by name. They are then judged after all others.
    is_read: bool = True
    #: A regular expression for the names of its tools' settings, which are reserved at the repository's root.
    settings: str | None = None
    #: Whether a manifest that no workspace lists is a package.
    stands_alone: Callable[[Place], bool] = stands_alone
    #: Whether people keep its workspace file out of git, so that any directory above a manifest may have one.
    ignored_workspaces: bool = False
    #: Whether a dependency's path must exist before any build, so that a missing one deserves a warning.
    strict_paths: bool = False
    #: Why agents in one checkout contend for a workspace's first output. {} stands for the owners.
    contention: str | None = None
    #: Proposes a group's commands, to be run at its root.
    commands: Callable[[Tree, "Graph", Group], Commands] = lambda tree, graph, group: Commands()
    #: The package managers that those commands start from PATH.
    programs: tuple[str, ...] = ()
    #: Whether the first dependency will need a lock file, where the repository has none yet.
    needs_lock_file: bool = False
    #: More files that may decide where a dependency leads, for all packages in or below their directory.
    resolution_files: tuple[str, ...] = ()

    @property
    def manifests(self) -> tuple[str, ...]:
        return (self.manifest, *self.other_manifests)


class Reader(Protocol):
    """Reads the manifests of one ecosystem.

    Its constructor takes the `Sources`, and the sorted directories that hold such a manifest.
    """

    def is_package(self, directory: str) -> bool:
        """Whether the directory's manifest declares a package.

        One that only lists members or configures tools does not. A broken one does.
        """

    def name(self, directory: str) -> str | None:
        """The name by which others depend on the package."""

    def members(self, directory: str) -> list[str]:
        """The packages of the workspace that is declared there, if one is."""

    def references(self, directory: str, group: Group) -> Iterable[Reference]: ...

    def outputs(self, directory: str, group: Group) -> Iterable[str]:
        """The directories that installing and building the package write to, the workspace's own first."""

    def lock_files(self, root: str) -> Iterable[str]:
        """The lock files that the toolchain keeps, or will create, for the group rooted there."""

    def configuration(self, root: str) -> Iterable[str]:
        """What configures the whole group rooted there, beside the root's manifest and workspace files.

        Those that exist are reserved, unless the group is one package below the repository's root.
        """
        return ()

    def gaps(self, directory: str, group: Group) -> Iterable[Problem]:
        """Whatever may hide a dependency of the package, such as one that a script computes.

        Each becomes a warning, and marks the package as having unknown edges. So does a broken manifest.
        """
        return ()

    def unread(self, directory: str) -> str | None:
        """A file of a format that is not read, if one declares the package's dependencies.

        It marks the package as having unknown edges, with no warning.
        """
        return None
