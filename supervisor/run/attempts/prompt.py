"""What a child is told: its scope, its task, and why its last attempt did not land."""

from collections.abc import Iterable, Sequence

from boundary.ownership import Ownership
from boundary.patterns import Pattern
from boundary.verdict import Scope, explain
from supervisor.config.placeholders import as_line
from supervisor.config.tasks import Task
from supervisor.git.entries import patch_head
from supervisor.git.repository import Repository
from supervisor.journal import causes
from supervisor.journal.logs import tail
from supervisor.journal.records import AttemptRecord

_LONGEST_LIST = 40
_FEEDBACK_LINES = 40
_LONGEST_DIFF = 30_000  # characters
_RULES = """\
You may read anything. If you add, change or delete even one file outside your scope, all of your work is \
rejected. If the task cannot be done within the scope, change nothing and say why.
Other agents are working on other paths. Leave your changes in the working tree: the supervisor commits \
them and runs the whole-repository check. Nobody can answer questions. End with a one-line summary."""
_MERGED = """\
Your scope also has these, which other agents edit at the same time. Add whole lines, and do not reorder or \
reformat the rest, so that the edits can be merged:"""


def compose(repo: Repository, ownership: Ownership, task: Task, earlier: Sequence[AttemptRecord]) -> str:
    parts = [_scope(task.scope, ownership), _RULES]
    if task.prompt:
        parts.append(f"Your task:\n{task.prompt.strip()}")
    # An attempt that was merely cut off must not hide what was wrong with the one before.
    telling = [attempt for attempt in earlier if attempt.state not in (None, "cancelled", "pending")]
    if (previous := next(reversed(telling or earlier), None)) and previous.reason:
        is_sound = isinstance(previous.cause, causes.TurnedDown | causes.Conflicted)
        saved = is_sound and previous.saved and repo.lookup(previous.saved)
        log = (
            not saved
            and previous.state in ("failed", "check_failed")
            and (previous.check_log or previous.log)
        )
        parts.append(_feedback(previous, tail(repo.state_dir / log, _FEEDBACK_LINES) if log else ()))
        if saved:
            parts.append(_saved_work(patch_head(repo.git, previous.base, saved, _LONGEST_DIFF)))
    return "\n\n".join(parts) + "\n"


def _scope(scope: Scope, ownership: Ownership) -> str:
    allowed = scope.patterns(ownership)
    if scope.exclusive:
        text = "Your scope is the whole repository, except for ownership.yaml and the task file."
    else:
        text = "Your scope: you may change only these paths, and what lies below them.\n" + as_list(allowed)
        if merged := [p for p in ownership.merge if not any(no.covers(p) for no in scope.protect)]:
            text += f"\n{_MERGED}\n{as_list(merged)}"
    if barred := _barred(scope, ownership, allowed):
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
    closed = tuple(pattern for pattern in closed if not any(m.covers(pattern) for m in ownership.merge))
    return list(dict.fromkeys((*scope.protect, *closed)))


def _feedback(previous: AttemptRecord, output: Sequence[str]) -> str:
    text = (
        f"Attempt {previous.number} did not land: {previous.reason}.\n"
        "None of its changes are here, so do the whole task again."
    )
    if previous.violations:
        rows = (f"{as_line(v.path)} ({v.change}; {explain(v.rule, v.owner)})" for v in previous.violations)
        text += "\nLeave these paths alone:\n" + as_list(rows)
    if output:
        text += "\nThe end of the log:\n" + "\n".join(f"    {line}" for line in output)
    return text


def _saved_work(diff: str) -> str:
    lines = diff[:_LONGEST_DIFF].split("\n") + ["(the rest is left out)"] * (len(diff) > _LONGEST_DIFF)
    lead = "This was its diff. Redo it on today's files, with that put right, and keep others' work:\n"
    return lead + "\n".join(f"    {line}" for line in lines)


def as_list(items: Iterable[object]) -> str:
    rows = [f"- {item}" for item in items]
    more = [f"- and {len(rows) - _LONGEST_LIST:,} more"] if len(rows) > _LONGEST_LIST else []
    return "\n".join(rows[:_LONGEST_LIST] + more)
