"""A check for each member of a workspace of npm, pnpm, Yarn or Bun.

Each runs in the member's directory, so that no filter takes a nested member or reads a path as a glob.
"""

import re
from collections.abc import Iterator

from boundary.checks.parts import Division, Part
from boundary.closure import reachable
from boundary.graph import Graph
from boundary.manifests.npm import CHECKING_SCRIPTS, Scripts
from boundary.manifests.protocol import Group
from boundary.manifests.shell import in_each
from boundary.manifests.sources import Sources
from boundary.rootfiles import is_configuration
from boundary.tree import Tree, join

_PLAIN_NAME = re.compile(r"(@[\w.-]+/)?\w[\w.-]*", re.ASCII)
_WORD = re.compile(r"[@\w][\w.:-]*(?:(?<=\w)/[\w.-]+)?")
_RUNS_OTHERS = re.compile(
    r"(?<![\w./-])(turbo|nx|lerna|wireit|(npm|pnpm|yarn|bun)\b[^;&|]*\s"
    r"(-[rwCF]|--(filter|recursive|dir|cwd|prefix)|(--)?workspaces?))(?![\w.-])"
)
_BY_PATH = ("file:", "link:", "portal:", ".")


def divide(tree: Tree, graph: Graph, group: Group) -> Division:
    workspace = _Workspace(tree, graph, group)
    scripts = workspace.scripts
    parts = [part for member in workspace.members if (part := workspace.part(member))]
    return Division(
        parts,
        next(workspace.doubts(), None),
        # A lock file is an input of every check. Without one, only the manifests say what is hoisted.
        shared=() if any(file in tree for file in group.lock_files) else ("**/package.json",),
        is_worthwhile=sum(scripts.has(member, workspace.script) for member in workspace.members) > 1,
    )


class _Workspace:
    def __init__(self, tree: Tree, graph: Graph, group: Group) -> None:
        self._tree, self._group = tree, group
        self.scripts = scripts = Scripts(Sources(tree), group)
        self.script = scripts.checking or "test"
        self.members = [member for member in group.members if member != group.root]
        self._builds = scripts.builds_first or self.script == "build"
        self._steps = list(dict.fromkeys(["build"] * self._builds + [self.script]))
        self._names = {member: name for name, members in group.named.items() for member in members}
        self._edges = [edge for edge in graph.edges if edge.source in group.members]
        #: These are within every member's reach.
        self._installed_by_root = frozenset(
            edge.target for edge in self._edges if edge.source == group.root and edge.kind != "import"
        )
        self._with_build = frozenset(it for it in self.members if self._builds and scripts.has(it, "build"))
        self._followed: dict[str, list[str]] = {member: [] for member in group.members}
        for edge in self._edges:
            if self._is_followed(edge.source, edge.target):
                self._followed[edge.source].append(edge.target)
        self._providers = {word: member for member in self.members for word in self._known_as(member)}

    def _is_followed(self, member: str, used: str) -> bool:
        """Whether every manager that orders a build surely sees this dependency."""
        manifest, name = self.scripts.manifest(member), self._names.get(used, "")
        spec = manifest.text("dependencies", name) or manifest.text("devDependencies", name)
        return spec is not None and not spec.startswith(_BY_PATH)

    def _known_as(self, member: str) -> Iterator[str]:
        """Its programs, and its name unless that may be any word, as `lib` is."""
        name, programs = self._names.get(member, ""), self.scripts.manifest(member).get("bin")
        if "/" in name or "-" in name:
            yield name
        if isinstance(programs, dict):
            yield from programs
        elif programs:
            yield name.rpartition("/")[2]

    def _command(self, member: str, script: str) -> str | None:
        manager, name = self.scripts.manager, self._names.get(member, "")
        template = manager.if_present
        can_be_named = _PLAIN_NAME.fullmatch(name) and self._group.named[name] == [member]
        # A manager would run the placeholder that `npm init` writes, which fails.
        is_placeholder = self.scripts.manifest(member).text("scripts", script) and not self.scripts.has(
            member, script
        )
        if template and not is_placeholder and (can_be_named or "{name}" not in template):
            return template.format(name=name, script=script)
        return f"{manager.program} run {script}" if self.scripts.has(member, script) else None

    def part(self, member: str) -> Part | None:
        """A member without the script has one too, so that it is checked as soon as it gains it."""
        build = self.scripts.manager.build_upward
        steps = [build if step == "build" else self._command(member, step) for step in self._steps]
        forms = [build, *(self._command(member, script) for script in CHECKING_SCRIPTS)]
        marks = tuple(in_each(form, [member]).removesuffix(")") for form in forms if form)
        run = " && ".join(filter(None, steps))
        if not run:
            return None
        built = reachable([member], lambda it: self._followed.get(it, ()))
        return Part(
            member,
            in_each(run, [member]),
            marks,
            self._installed_by_root | self._mentioned(member),
            self._with_build - built,
        )

    def _texts(self, member: str) -> Iterator[str]:
        """The scripts that the check runs in a member, with those that they name."""
        table, names = self.scripts.manifest(member).table("scripts"), list(self._steps)
        for name in names:  # grows
            yield (text := str(table.get(name, "")))
            starts = tuple(re.findall(r"([\w:-]+:)\*", text))
            called = {f"pre{name}", f"post{name}", *_WORD.findall(text)}
            names += [it for it in table if it not in names and (it in called or it.startswith(starts))]

    def _mentioned(self, member: str) -> set[str]:
        """The members that its scripts and settings name. Hoisting lets it use those undeclared."""
        files = (join(member, name) for name in self._tree.names_in(member) if is_configuration(name))
        settings = (
            (self._tree.read_source(file) or b"").decode(errors="replace")
            for file in files
            if file in self._tree
        )
        words = {word for text in (*self._texts(member), *settings) for word in _WORD.findall(text)}
        words |= {word.partition("/")[0] for word in words}
        return {self._providers[word] for word in words & self._providers.keys()}

    def doubts(self) -> Iterator[str]:
        scripts, root = self.scripts, self._group.root
        for step in self._steps:
            if scripts.has(root, step):
                yield f"{join(root, 'package.json')} has a script `{step}` for the whole workspace"
        if self._builds and not scripts.manager.build_upward:
            yield f"this {scripts.manager.program} cannot build just what one member needs"
        for used in sorted({edge.target for edge in self._edges}.intersection(self.members)):
            if scripts.exports_build_output(used) and not scripts.has(used, "build"):
                yield f"{used} exports build output, and has no script `build`"
        for member in self.members:
            if any(map(_RUNS_OTHERS.search, self._texts(member))):
                yield f"a script of {member} may run those of other members"
