"""What a reader tells about its ecosystem. Directories are relative to the root, which is ''."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

Kind = Literal["runtime", "dev", "build", "peer", "optional", "import"]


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
