"""The part of a prompt that says why the last attempt did not land, and what is wanted now."""

from collections.abc import Iterable, Iterator, Sequence

from boundary.verdict import explain
from supervisor.agents.steps.log_end import readable_tail
from supervisor.config.placeholders import as_line
from supervisor.git.entries import patch_head
from supervisor.git.repository import Repository
from supervisor.journal import causes
from supervisor.journal.logs import tail
from supervisor.journal.records import AttemptRecord, ViolationRecord

_LONGEST_LIST = 40
_LOG_LINES = 40
_LONGEST_DIFF = 30_000  # characters
_IS_HERE = """\
Your work so far is in this working tree, as uncommitted changes on the newest commit; `git status` lists \
them. Ignored files, such as build output, were not kept. Go on from there, and do not start again: put \
right what is named here, and finish the task. All of the work is judged again."""
_MARKERS = """\
These files have conflict markers. HEAD's side is other people's work, which has landed; an empty side may \
mean that the file was deleted. Keep what both sides meant, and remove every marker:"""
_STRAYS = """\
Undo your changes to these paths: remove what you added, and bring back the rest with `git restore -- PATH`. \
Then do the task without them:"""


def recount(repo: Repository, attempts: Sequence[AttemptRecord]) -> str:
    """For the last of the attempts."""
    *earlier, attempt = attempts
    # An attempt that was merely cut off must not hide what was wrong with the one before.
    telling = [each for each in earlier if each.state not in (None, "cancelled", "pending")]
    previous = (telling or earlier)[-1]
    stop = "" if isinstance(previous.cause, causes.SentBack) else "."  # a comment may end in quoted code
    lines = [f"Attempt {previous.number} did not land: {previous.reason}{stop}"] if previous.reason else []
    if isinstance(previous.cause, causes.Asks):
        lines = [f"Attempt {previous.number} ended with a question."]
    elif isinstance(previous.cause, causes.Steered):
        lines = [f"Attempt {previous.number} ended before it had the message below."]
    if attempt.continues is not None:
        lines += _to_continue(repo, previous, earlier[attempt.continues - 1], attempts)
    elif previous.reason:
        lines += _to_start_afresh(repo, previous)
    return "\n".join(lines)


def _to_continue(
    repo: Repository, previous: AttemptRecord, source: AttemptRecord, attempts: Sequence[AttemptRecord]
) -> Iterator[str]:
    attempt, strays = attempts[-1], source.violations or previous.violations
    unwanted = {stray.path for stray in strays}
    if source.by_hand:
        yield "A person has edited the work since. Keep what they meant."
    elif not previous.reason or source.number > previous.number:
        yield f"Attempt {source.number} was interrupted."
    commit = source.saved and repo.lookup(source.saved)
    yield _IS_HERE if commit else "It left no change, so the whole task is still to do."
    if marked := [path for path in attempt.conflicts if path not in unwanted]:
        yield from (_MARKERS, as_list(map(as_line, marked)))
    for ref, paths in _left_out(attempts, source).items():
        yield "Your changes to these conflict with work that has landed, and are not here. Redo them:"
        yield as_list(map(as_line, paths))
        if own := repo.lookup(ref):
            yield f"`git show {own}:PATH` gives your version."
    if source.unlandable:
        yield "Your changes to these can never land, and are not here:"
        yield as_list(map(as_line, source.unlandable))
    if strays := [stray for stray in strays if stray.path not in attempt.left_out]:
        yield from (_STRAYS, _described(strays))
    if not isinstance(previous.cause, causes.Conflicted):
        yield from _log(repo, previous)


def _left_out(attempts: Sequence[AttemptRecord], source: AttemptRecord) -> dict[str, list[str]]:
    """The paths in scope that the last attempt is to redo, by the saved work that has its version of them."""
    found: dict[str, list[str]] = {}
    for path in attempts[-1].left_out:
        author = source
        while path in author.left_out and author.continues:
            author = attempts[author.continues - 1]
        if author.saved and all(stray.path != path for stray in author.violations):
            found.setdefault(author.saved, []).append(path)
    return found


def _to_start_afresh(repo: Repository, previous: AttemptRecord) -> Iterator[str]:
    yield "None of its changes are here, so do the whole task again."
    if previous.violations:
        yield from ("Leave these paths alone:", _described(previous.violations))
    is_sound = isinstance(previous.cause, causes.TurnedDown | causes.Conflicted)
    if saved := is_sound and previous.saved and repo.lookup(previous.saved):
        diff = patch_head(repo.git, previous.base, saved, _LONGEST_DIFF)
        yield "\nThis was its diff. Redo it on today's files, with that put right, and keep others' work:"
        yield from (f"    {line}" for line in diff[:_LONGEST_DIFF].split("\n"))
        if len(diff) > _LONGEST_DIFF:
            yield "    (the rest is left out)"
    else:
        yield from _log(repo, previous)


def _described(violations: Iterable[ViolationRecord]) -> str:
    return as_list(f"{as_line(v.path)} ({v.change}; {explain(v.rule, v.owner)})" for v in violations)


def _log(repo: Repository, previous: AttemptRecord) -> Iterator[str]:
    if previous.state not in ("failed", "check_failed"):
        return
    lines = []
    if previous.check_log:
        lines = tail(repo.state_dir / previous.check_log, _LOG_LINES)
    elif previous.log:
        lines = readable_tail(repo.state_dir / previous.log, _LOG_LINES, str(repo.root))
    if lines:
        yield "The end of the log:"
        yield from (f"    {line}" for line in lines)


def as_list(items: Iterable[object]) -> str:
    rows = [f"- {item}" for item in items]
    more = [f"- and {len(rows) - _LONGEST_LIST:,} more"] if len(rows) > _LONGEST_LIST else []
    return "\n".join(rows[:_LONGEST_LIST] + more)
