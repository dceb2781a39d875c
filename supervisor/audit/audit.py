"""One audit, from the request to the judgement."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from boundary.patterns import Pattern
from boundary.problems import BadValue, InvalidInput, Problem, suggest
from boundary.verdict import Change, Scope
from supervisor.audit.judging import CONFIG_FILES, Batch, Judgement, judge_batches
from supervisor.audit.policy import Policy, load_policy
from supervisor.errors import SuperviseError
from supervisor.git.history import read_range, resolve_end
from supervisor.git.listing import tree_entries
from supervisor.git.repository import Repository
from supervisor.git.worktree import staged_changes, working_changes


@dataclass(frozen=True)
class AuditRequest:
    base: str | None = None
    head: str | None = None
    staged: bool = False
    owners: Sequence[str] = ()
    paths: Sequence[str] = ()
    allow_reserved: bool = False
    revert: bool = False


@dataclass(frozen=True)
class Audit:
    judgement: Judgement
    policy: Policy
    #: None unless a range was judged.
    commits: int | None
    #: The ref that holds the work, if it was reverted.
    saved: str | None = None


def audit(repo: Repository, request: AuditRequest) -> Audit:
    if request.head is not None and request.base is None:
        raise SuperviseError("--head needs --base", "add --base REV, the branch that it will be merged into")
    if request.staged and request.base is not None:
        raise SuperviseError("--staged and --base exclude each other", "run one audit for each")
    if not request.revert:
        return _judged(repo, request)
    if request.staged or request.base is not None:
        hint = "leave out --staged and --base; `git revert` undoes a commit"
        raise SuperviseError("--revert applies to the working tree only", hint)
    # Imported here: a hook or a CI job starts faster without them.
    from supervisor.git.revert import revert_all
    from supervisor.journal.lock import locked

    with locked(repo.state_dir, "audit --revert"):
        result = _judged(repo, request)
        return replace(result, saved=revert_all(repo, CONFIG_FILES)) if result.judgement.findings else result


def _judged(repo: Repository, request: AuditRequest) -> Audit:
    start: str | None
    merged: list[Change] = []
    if request.base is not None:
        start = resolve_end(repo, request.base)
        found = read_range(repo, start, resolve_end(repo, "HEAD" if request.head is None else request.head))
        batches = [Batch(c.changes, c.id, c.subject, c.stamp.scope) for c in found.commits]
        merged = found.merged
    else:
        start = repo.lookup("HEAD")
        work = (staged_changes if request.staged else working_changes)(repo, start)
        drafts = work.untracked.intersection(CONFIG_FILES)
        batches = [Batch([change for change in work.changes if change.path not in drafts])]
    is_range = request.base is not None
    policy = load_policy(repo, start, request.base or "HEAD", is_range)
    changed = {change.path for change in chain(merged, *(batch.changes for batch in batches))}
    scope = _given_scope(repo, request, policy, start, changed)
    judgement = judge_batches(batches, merged, scope, policy.ownership, request.allow_reserved)
    return Audit(judgement, policy, len(batches) if is_range else None)


def _given_scope(
    repo: Repository, request: AuditRequest, policy: Policy, start: str | None, changed: set[str]
) -> Scope | None:
    """The scope that `--owner` and `--paths` give, if any.

    Raises InvalidInput with every mistake in them.
    """
    if not request.owners and not request.paths:
        return None
    known = policy.ownership.owners
    problems = [
        Problem("--owner", None, f"unknown owner '{name}'", suggest(name, known))
        for name in request.owners
        if name not in known
    ]
    patterns = []
    for text in request.paths:
        try:
            patterns.append(Pattern.parse(text))
        except BadValue as error:
            problems.append(error.at("--paths"))
    for pattern in _unmatched(repo, patterns, start, changed):
        hint = "write it from the repository's root; '*' stays within a directory, and '**' crosses them"
        problems.append(Problem("--paths", None, f"'{pattern}' matches no file, changed or not", hint))
    if problems:
        raise InvalidInput(problems)
    return Scope(tuple(request.owners), tuple(patterns))


def _unmatched(
    repo: Repository, patterns: list[Pattern], start: str | None, changed: set[str]
) -> Iterator[Pattern]:
    idle = [pattern for pattern in patterns if not any(map(pattern.matches, changed))]
    files = list(tree_entries(repo.git, start)) if idle and start else []
    return (pattern for pattern in idle if not any(map(pattern.matches, files)))
