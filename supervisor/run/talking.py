"""`add`, `stop`, `send` and `retry`, as the command line, the dashboard and the MCP server call them."""

import contextlib
import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from boundary.problems import InvalidInput, Problem
from supervisor.config.added import allowed
from supervisor.config.spec import Again
from supervisor.config.tasks import NewTask
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.causes import OPEN, SUCCEEDED
from supervisor.journal.commands import Add, Answer, AnyCommand, Retry, Send, StopTasks
from supervisor.journal.lock import holder
from supervisor.journal.queue import after_a_kill
from supervisor.journal.records import TaskRecord
from supervisor.journal.store import Journal
from supervisor.reports.snapshot import snapshot
from supervisor.run.asking import ask
from supervisor.run.attempts.environment import refuse_children
from supervisor.run.machine.refusals import refusal
from supervisor.run.observer import Observer
from supervisor.run.stopper import Stopper

#: Seconds for which `stop` waits to see the work saved. A `setup` that others share is not cut short.
_STOP_PATIENCE = 20.0
_LONGEST_TEXT = 1 << 20  # characters


class Stopped(NamedTuple):
    tasks: list[TaskRecord]
    notes: list[str]


class Caller:
    """`observer` is told if a command has to wait, and `stopper` can end that wait."""

    def __init__(self, repo: Repository, observer: Observer, stopper: Stopper | None = None) -> None:
        refuse_children(repo)
        self._repo, self._observer, self._stopper = repo, observer, stopper

    def add(self, given: NewTask) -> Answer:
        given.prompt = _checked("the prompt", given.prompt)
        if given.run is not None and given.agent is not None:
            raise SuperviseError("--run and --agent exclude each other", "keep one")
        if given.run is not None and not _checked("--run", given.run):
            raise SuperviseError("--run is empty", "give it a shell command")
        if given.run is None and not given.prompt:
            raise SuperviseError(
                "the prompt is empty", "say what to do, as in: supervise add 'Fix the date test'"
            )
        with self._journal() as journal:
            given.needs = [name for need in given.needs for name in _items_of(journal, need) or [need]]
        return self._ask(Add(given, branch=self._repo.current_branch(), run=""))

    def add_file(self, file: str) -> Answer:
        if not os.path.isfile(file):
            raise SuperviseError(f"{file} is not a file", "name a task file; `supervise draft` writes one")
        return self._ask(Add(file=os.path.abspath(file), branch=self._repo.current_branch(), run=""))

    def send(self, name: str, text: str, allow: Sequence[str], run: str | None = None) -> Answer:
        if not (text := _checked("the message", text)):
            raise SuperviseError("the message is empty", "say what the task is to know")
        with self._journal() as journal:
            origin, _ = journal.find_task(name, run)
        return self._ask(Send(name, text, _patterns(allow), run=origin.id))

    def retry(
        self, name: str, text: str, allow: Sequence[str], again: Again | None, run: str | None = None
    ) -> Answer:
        """A map's id stands for its items that did not succeed."""
        with self._journal() as journal:
            origin, task = journal.find_task(name, run, or_map=True)
            now = snapshot(self._repo, journal, origin.id)
        items = [it for it in now.tasks if it.map == name and it.state not in (*SUCCEEDED, *OPEN)]
        if task.id != name and not items:
            raise SuperviseError(f"no item of {name} has failed", f"see `supervise show {name}`")
        text, patterns, answers = _checked("the message", text), _patterns(allow), []
        for each in items or [now.tasks[task.position]]:
            command = Retry(each.id, text, patterns, again, run=origin.id)
            if fault := refusal(command, now.run, each):  # so that no run starts in vain
                raise SuperviseError(*fault)
            answers.append(self._ask(command))
        answers[-1].tasks = list({it.id: it for answer in answers for it in answer.tasks}.values())
        return answers[-1]

    def stop(self, names: Sequence[str], run: str | None = None) -> Stopped:
        """Without names, all that is at work or has yet to start. A map's id stands for its open items."""
        with self._journal() as journal:
            by_run: dict[str, list[str]] = {}
            if not names and (last := journal.last_run()):
                by_run[last.id if last.unfinished else journal.find_run().id] = []
            for name in dict.fromkeys(names):
                origin, task = journal.find_task(name, run, or_map=True)
                items = (it.id for it in journal.tasks(origin.id) if it.map == name and it.state in OPEN)
                by_run.setdefault(origin.id, []).extend([name] if task.id == name else [*items] or [task.id])
            answers = [self._ask(StopTasks(tasks, run=origin)) for origin, tasks in by_run.items()]
            tasks = [task for answer in answers for task in answer.tasks]
            return Stopped(
                self._once_stopped(journal, tasks), [it for answer in answers for it in answer.notes]
            )

    def _once_stopped(self, journal: Journal, tasks: list[TaskRecord]) -> list[TaskRecord]:
        deadline, told = time.monotonic() + _STOP_PATIENCE, {task.id for task in tasks if task.stopping}
        while told and time.monotonic() < deadline and holder(journal.folder) and journal.any_stopping():
            time.sleep(0.01)
        tasks = [journal.find_task(task.id)[1] if task.id in told else task for task in tasks]
        return [after_a_kill(it) if it.stopping and not holder(journal.folder) else it for it in tasks]

    def _journal(self) -> contextlib.closing[Journal]:
        return contextlib.closing(Journal(self._repo.state_dir))

    def _ask(self, command: AnyCommand) -> Answer:
        with contextlib.closing(Stopper()) as own:
            return ask(self._repo, command, self._observer, self._stopper or own)


def added_document(answer: Answer) -> dict[str, object]:
    """The JSON of `add`."""
    tasks = [{"id": task.id} for task in answer.tasks]
    return {"version": 1, "run": answer.taken_up_by, "tasks": tasks, "notes": answer.notes}


def how_it_arrives(answer: Answer) -> str:
    """What becomes of a message, in words."""
    task = answer.tasks[0]
    if answer.within_turn:
        return "gets it within its turn, after a tool call; should it make no more, it continues with it"
    if task.messages[-1].answers:
        return "goes on with your answer"
    if task.state == "running":
        return "is being stopped, and continues with it"
    return "gets it when it starts"


def _items_of(journal: Journal, name: str) -> list[str]:
    """Empty unless `name` is the id of a map."""
    with contextlib.suppress(SuperviseError):
        run, first = journal.find_task(name, or_map=True)
        return [task.id for task in journal.tasks(run.id) if task.map == name] if first.id != name else []
    return []


def _checked(what: str, text: str) -> str:
    if "\0" in text:
        raise SuperviseError(
            f"{what} has a zero byte, so it is not text", "name a file for the agent to read"
        )
    if len(text) > _LONGEST_TEXT:
        raise SuperviseError(f"{what} is over a megabyte long", "name a file for the agent to read")
    return text.strip()


def _patterns(texts: Sequence[str]) -> list[str]:
    problems: list[Problem] = []
    allowed(texts, problems)
    if problems:
        raise InvalidInput(problems)
    return list(texts)
