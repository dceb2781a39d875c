"""Picking up after a supervisor that was killed: refs and workspaces decide, and the journal follows them.

Each step of a task is safe to repeat. If the supervisor dies after:

1. the attempt is journalled and its workspace labelled, the next one finds the workspace and saves its work;
2. the work is saved under a ref, the next one finds the ref, and the agent runs again;
3. the work is journalled as accepted, `--resume` checks it without running the agent;
4. `refs/supervise/<run>/tip` has moved, the commits' trailers say which tasks landed;
5. the target branch is fast-forwarded, the trailers say which were delivered.
"""

import contextlib
import copy
import time
from collections.abc import Iterator, Mapping

from boundary.ownership import Ownership, OwnershipSpec
from supervisor.git.commits import stamped_commits
from supervisor.git.objects import Objects
from supervisor.git.refs import ROOT, list_refs, tip_ref, work_ref
from supervisor.git.repository import Repository
from supervisor.journal.causes import UNDER_WAY
from supervisor.journal.commands import Answer, LandSaved
from supervisor.journal.records import AttemptRecord, RunRecord, ScopeRecord, TaskRecord
from supervisor.journal.store import Journal
from supervisor.run.attempts import saving
from supervisor.run.landing.saved_work import stored_run
from supervisor.run.landing.stranded import settled_by_hand
from supervisor.run.machine.events import AboutStoredRun, Recovered, Save, StoredRun, WorkFound
from supervisor.run.machine.state import MachineState
from supervisor.run.machine.step import step
from supervisor.run.scheduling.schedule import Schedule
from supervisor.workspaces.choose import leftovers
from supervisor.workspaces.places import Place
from supervisor.workspaces.protocol import Leftover, WorkspaceGone, parse_label


def tell_machine(journal: Journal, event: AboutStoredRun) -> None:
    """For an event about a run that is not live."""
    for effect in step(MachineState(Schedule((), Ownership(OwnershipSpec()))), event, time.time()):
        if isinstance(effect, Save):
            journal.write(effect.run, *effect.records)


def recover(repo: Repository, objects: Objects, journal: Journal, adopt: bool = False) -> list[str]:
    """Needs the lock. Returns what to tell the user.

    With `adopt`, it also saves the work of a clone that is gone, if this one has its starting commit.
    """

    def is_ours(leftover: Leftover, place: Place) -> bool:
        run = parse_label(leftover.label)[0]
        if not journal.tasks(run):
            return adopt and not place.common_dir.exists() and repo.lookup(leftover.commit) is not None
        # The repository was moved, unless it was copied and the original is still there.
        with contextlib.closing(Journal(place.common_dir / journal.folder.name)) as theirs:
            return not theirs.tasks(run)

    notes: list[str] = []
    for leftover in leftovers(repo, is_ours):
        if adopt or journal.tasks(parse_label(leftover.label)[0]):
            notes += save_leftover(repo, objects, journal, leftover)
        else:
            whose = "the unfinished work of an earlier clone at this path"
            notes.append(f"{leftover.files} holds {whose}; `supervise clean` saves it, there or here")
    commands = [command for command in journal.commands().values() if not isinstance(command, Answer)]
    runs = journal.runs()
    dead = [run for run in runs if run.state == "running"]
    # A killed supervisor may have been at work on the tasks of any run.
    touched = {run.id for run in dead} | {command.run for command in commands}
    touched |= {name for name, _ in journal.tasks_in(*UNDER_WAY)}
    refs = {tip_ref(run.id): run.target for run in dead}
    refs |= {f"refs/heads/{it.branch}": it.branch for it in commands if isinstance(it, LandSaved)}
    for run in runs:
        if run.id in touched:
            _reconcile(repo, journal, stored_run(journal, run), refs)
    if commands:
        journal.drop_commands(command.id for command in commands)
    return notes


def save_leftover(repo: Repository, objects: Objects, journal: Journal, leftover: Leftover) -> Iterator[str]:
    run, number, name = parse_label(leftover.label)
    known = next((task for task in journal.tasks(run) if task.id == name), None)
    task = known or TaskRecord(name, 0, "", ScopeRecord())
    attempt = copy.copy(next((a for a in task.attempts if a.number == number), AttemptRecord(number, "")))
    # Once its ref is there, what else the workspace holds is the doing of its gates.
    if not attempt.saved and not repo.lookup(work_ref(run, name, number)):
        attempt.base, attempt.notes = leftover.commit, [note for note in attempt.notes if note != saving.KEPT]
        try:
            saving.save(objects, run, task, attempt, leftover.collect())
        except WorkspaceGone as error:
            attempt.notes.append(error.message)
        except Exception as error:  # whatever is odd about one workspace, other work must go on
            where = f"(run {run}) is kept in {leftover.files}"
            yield f"the workspace of {name} {where}, as it could not be saved: {error}"
            return
        if known and number <= len(known.attempts):
            tell_machine(journal, WorkFound(run, known, attempt))
        if attempt.saved:
            yield f"the unfinished work of {name} is saved as {attempt.saved}"
        yield from (f"{name}: {note}" for note in attempt.notes)
    try:
        leftover.release()
    except OSError as error:
        yield f"cannot remove {leftover.files}, whose work is saved: {error}"


def up_to_date(repo: Repository, journal: Journal, run: RunRecord) -> StoredRun:
    """A run that is not live, once it is recorded what the user has done with its undelivered commits."""
    stored = stored_run(journal, run)
    if any(task.bound_for or run.has_yet_to_deliver(task) for task in stored.tasks.values()):
        _reconcile(repo, journal, stored, {})
    return stored


def _reconcile(repo: Repository, journal: Journal, stored: StoredRun, refs: Mapping[str, str]) -> None:
    """`refs` are where else than on its target the run's tasks may have landed, each with its branch."""
    run, landed = stored.run, {}
    if has_base := repo.lookup(run.base) is not None:
        landed = {task.id: (task.commit or "", run.target, True) for task in settled_by_hand(repo, stored)}
    for ref, branch in (*refs.items(), (f"refs/heads/{run.target}", run.target)):
        if has_base and (tip := repo.lookup(ref)):
            for commit, _, stamp in stamped_commits(repo.git, run.id, tip, run.base):
                if stamp.task and stamp.task in stored.tasks:
                    landed[stamp.task] = commit, branch, ref == f"refs/heads/{branch}"
    saved = list_refs(repo.git, f"{ROOT}/{run.id}/tasks")
    for task in stored.tasks.values():
        last = task.last
        if last and not last.saved and (ref := work_ref(run.id, task.id, last.number)) in saved:
            found = copy.copy(last)
            found.saved, found.base = ref, repo.resolve(f"{saved[ref]}^")
            tell_machine(journal, WorkFound(run.id, task, found))
    tell_machine(journal, Recovered(stored, repo.lookup(tip_ref(run.id)) or run.head, landed))
