"""What a child is told: its scope, its task, and what became of its earlier attempts."""

from collections.abc import Iterable, Sequence

from boundary.ownership import Ownership
from boundary.patterns import Pattern
from boundary.verdict import Scope
from supervisor.config.tasks import Task
from supervisor.git.repository import Repository
from supervisor.journal.records import AttemptRecord
from supervisor.run.attempts.feedback import as_list, recount

_RULES = """\
You may read anything. If you add, change or delete even one file outside your scope, all of your work is \
rejected. If the task cannot be done within the scope, change nothing and say why.
{others} Leave your changes in the working tree: the supervisor commits \
them and runs the whole-repository check. Nobody can answer questions. End with a one-line summary."""
_OTHERS_APART = "Other agents are working on other paths."
_OTHERS_NEAR = """\
Other agents may be editing the same files, and your changes will be merged with theirs, so do not move or \
reformat what the task does not need."""
_MERGED = """\
Your scope also has these, which other agents edit at the same time. Add whole lines, and do not reorder or \
reformat the rest, so that the edits can be merged:"""


def compose(
    repo: Repository,
    ownership: Ownership,
    task: Task,
    attempts: Sequence[AttemptRecord],
    config_files: Sequence[str],
) -> str:
    """The prompt of the last of the attempts."""
    rules = _RULES.format(others=_OTHERS_NEAR if task.merges else _OTHERS_APART)
    parts = [_scope(task.scope, ownership, config_files), rules]
    if task.prompt:
        parts.append(f"Your task:\n{task.prompt.strip()}")
    if len(attempts) > 1:
        parts.append(recount(repo, attempts))
    return "\n\n".join(filter(None, parts)) + "\n"


def _scope(scope: Scope, ownership: Ownership, config_files: Sequence[str]) -> str:
    allowed = scope.patterns(ownership)
    if scope.exclusive:
        text = "Your scope is the whole repository, except for ownership.yaml and the task file."
    else:
        text = "Your scope: you may change only these paths, and what lies below them.\n" + as_list(allowed)
        if merged := [p for p in ownership.merge if not any(no.covers(p) for no in scope.protect)]:
            text += f"\n{_MERGED}\n{as_list(merged)}"
    config = [path for path in config_files if not scope.exclusive and any(p.matches(path) for p in allowed)]
    if barred := list(dict.fromkeys([*config, *map(str, _barred(scope, ownership, allowed))])):
        text += "\nEven there, do not change:\n" + as_list(barred)
    return text


def _barred(scope: Scope, ownership: Ownership, allowed: list[Pattern]) -> list[Pattern]:
    if scope.exclusive:
        return list(scope.protect)

    def inside(patterns: Iterable[Pattern]) -> list[Pattern]:
        return [p for p in patterns if any(map(p.overlaps, allowed)) and not all(map(p.covers, allowed))]

    others = (p for name, owner in ownership.owners.items() if name not in scope.owners for p in owner.paths)
    withheld = inside(pattern for name in scope.owners for pattern in ownership.owners[name].excepted)
    withheld += (p for p in inside(others) if not any(ownership.could_own(own, p) for own in scope.owners))
    withheld = [pattern for pattern in withheld if not any(path.covers(pattern) for path in scope.paths)]
    closed = (*inside(ownership.reserved), *withheld)
    opened = (*ownership.merge, *scope.allow)
    closed = tuple(pattern for pattern in closed if not any(it.covers(pattern) for it in opened))
    return list(dict.fromkeys((*scope.protect, *closed)))
