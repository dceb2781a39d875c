"""Which groups get a check for each package, at the first `plan --write` and at a later one.

None does with `--no-imports`, which leaves undeclared uses unseen, or with `--codeowners`, where a new
package brings no new owner. Their number is bounded because each takes a workspace and a `setup`.
"""

from collections.abc import Collection, Iterator
from itertools import count
from typing import NamedTuple

from boundary.checks import cargo, go, npm
from boundary.checks.inputs import Inputs
from boundary.checks.parts import Division, Part
from boundary.commands import commands_by_group, join_commands
from boundary.drift import Scanner
from boundary.graph import Graph
from boundary.manifests.protocol import Group
from boundary.manifests.shell import in_each
from boundary.ownership import NamedCheck, Ownership
from boundary.patterns import Pattern
from boundary.tree import Tree

#: Each check has a workspace and a `setup` of its own, and a run starts each at least once.
MOST_CHECKS = 32
_WORKSPACES = {"npm": npm.divide, "cargo": cargo.divide, "go": go.divide}
#: Where the command of a package that stands alone can be its check as it is.
_LONE = ("npm", "cargo", "python")


class Checks(NamedTuple):
    #: For the groups that were not divided.
    whole: str | None
    named: dict[str, NamedCheck]
    #: Why groups that could be divided were not.
    doubts: list[str]


def propose_checks(
    tree: Tree, graph: Graph, ownership: Ownership, unknown: Collection[str], scan: Scanner
) -> Checks:
    """`graph` must have the edges of imports. `unknown` are the owners with unknown edges."""
    commands = commands_by_group(tree, graph, [])
    whole, doubts = join_commands(commands).check, []
    divided: dict[Group, Division] = {}
    for group, it in commands.items():
        # A lone package at the root holds all others, so its command may well run their tests.
        if it.check and group.members != [""] and (division := _divide(tree, graph, group, it.check)):
            if division.doubt:
                doubts.append(division.doubt)
            elif division.is_worthwhile:
                divided[group] = division
    if (total := sum(len(division.parts) for division in divided.values())) > MOST_CHECKS:
        return Checks(whole, {}, [f"{total:,} checks would each need a workspace and `setup`", *doubts])
    if not divided or sum(len(group.members) for group, it in commands.items() if it.check) < 2:
        return Checks(whole, {}, doubts)

    inputs, named = Inputs(tree, graph, ownership, unknown, scan), dict[str, NamedCheck]()
    for group, division in divided.items():
        if doubt := next(_shared_owners(ownership, division), None) or next(
            _doubts(inputs, group, division), None
        ):
            doubts.append(doubt)
            continue
        del commands[group]
        for part in division.parts:
            named[_name(ownership, group, part, named)] = inputs.check(part, _shared(group, division))
    named = inputs.with_loose_files(dict(sorted(named.items())))
    if named and not any(map(inputs.spares_some, named.values())):
        return Checks(whole, {}, ["every check would read every package", *doubts])
    return Checks(join_commands(commands).check, named, list(dict.fromkeys(doubts)))


def checks_for_new_owners(
    tree: Tree,
    graph: Graph,
    ownership: Ownership,
    unknown: Collection[str],
    scan: Scanner,
    new: Collection[str],
) -> dict[str, NamedCheck]:
    """The checks that the `new` owners of `ownership` lack, where it checks such packages one by one.

    In doubt, that is the whole command of the package's group, with every file as its input.
    """
    present = ownership.spec.checks
    steps = " && ".join(["", ownership.spec.check or "", *(check.run for check in present.values()), ""])
    divided = {
        group: (division, in_each(it.check, [group.root]))
        for group, it in commands_by_group(tree, graph, []).items()
        if it.check and (division := _divide(tree, graph, group, it.check))
    }

    def is_checked(part: Part) -> bool:
        return any(mark in check.run for check in present.values() for mark in part.marks)

    followed = {group for group, (division, _) in divided.items() if any(map(is_checked, division.parts))}
    # No command that is there reaches into a new workspace, or a new package that stands alone.
    ecosystems = {group.ecosystem for group in followed}
    followed.update(
        group
        for group in divided
        if group.ecosystem in ecosystems
        and all(
            ownership.owner_of(it) in new
            for it in group.members
            if it != group.root or len(group.members) == 1
        )
    )
    inputs, added = None, dict[str, NamedCheck]()
    for group, (division, whole) in divided.items():
        due = [it for it in division.parts if ownership.owner_of(it.package) in new and not is_checked(it)]
        if group not in followed or not due or f" && {whole} && " in steps:
            continue
        inputs = inputs or Inputs(tree, graph, ownership, unknown, scan)
        if division.doubt or any(_doubts(inputs, group, division._replace(parts=due))):
            added[_name(ownership, group, due[0], present | added)] = NamedCheck(whole)
            continue
        for part in due:
            added[_name(ownership, group, part, present | added)] = inputs.check(
                part, _shared(group, division)
            )
    return inputs.with_loose_files(added, present.values()) if inputs else {}


def _divide(tree: Tree, graph: Graph, group: Group, whole: str) -> Division | None:
    if not "".join(group.members).isprintable():  # YAML cannot hold the name
        return None
    if group.members == [group.root] and group.ecosystem in _LONE:
        run = in_each(whole, [group.root])
        return Division([Part(group.root, run, (run.removesuffix(")"),))])
    divide = _WORKSPACES.get(group.ecosystem)
    return divide(tree, graph, group) if divide else None


def _doubts(inputs: Inputs, group: Group, division: Division) -> Iterator[str]:
    for part in division.parts:
        yield from inputs.doubts(group, part)
    if group.ecosystem == "npm" and inputs.is_used_from_outside(group):
        yield f"another package may need what the check of {group.root or 'the workspace'} builds"


def _shared_owners(ownership: Ownership, division: Division) -> Iterator[str]:
    """A later check comes with a new owner, and a folder of tests gives its new packages none."""
    for part in division.parts:
        name = ownership.owner_of(part.package)
        if (
            name
            and len(paths := ownership.owners[name].paths) > 1
            and any(path.matches(part.package) for path in paths[1:])
        ):
            yield f"{part.package} belongs to {name}, so a package beside it would get no check"


def _shared(group: Group, division: Division) -> list[Pattern]:
    return [Pattern((*Pattern.for_path(group.root).segments, *glob.split("/"))) for glob in division.shared]


def _name(ownership: Ownership, group: Group, part: Part, taken: Collection[str]) -> str:
    owner = (ownership.owner_of(part.package) or "").lstrip("( ")
    wanted = owner if owner and owner.isprintable() else "root"
    names = (f"{wanted}-{group.ecosystem}" + (f"-{number}" if number > 1 else "") for number in count(1))
    return wanted if wanted not in taken else next(name for name in names if name not in taken)
