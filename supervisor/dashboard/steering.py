"""Doing what the page asks, through the same commands as the terminal."""

import contextlib

from boundary.patterns import Pattern
from boundary.problems import InvalidInput, Problem, suggest
from boundary.words import count
from supervisor.agents.registry import installed_presets
from supervisor.config.tasks import NewTask
from supervisor.dashboard.overview import Document
from supervisor.dashboard.requests import Addition, Decision, Landing, Message, Order, Retrial, Stop, StopAll
from supervisor.errors import SuperviseError
from supervisor.git.repository import Repository
from supervisor.journal.causes import OPEN, SUCCEEDED
from supervisor.journal.commands import Answer, Decide, Retry, Send, StopTasks
from supervisor.journal.records import Invocation, RunRecord, TaskRecord
from supervisor.journal.store import Journal
from supervisor.planning.policy import load_ownership
from supervisor.reports.snapshot import Snapshot, snapshot
from supervisor.reports.task_account import has_new_edits, strays, verdict
from supervisor.run.additions import usual_agent
from supervisor.run.asking import ask
from supervisor.run.landing.request import landing_of
from supervisor.run.machine.refusals import refusal
from supervisor.run.observer import Observer
from supervisor.run.stopper import Stopper
from supervisor.run.talking import Caller, how_it_arrives
from supervisor.run.workload import load_settings, surroundings


def actions(now: Snapshot, task: TaskRecord) -> list[str]:
    """What the page offers for the task as it stands. Held work is decided on in the queue."""
    run, has_ended = now.run, task.state not in OPEN
    if run.kind != "run":
        return []
    if task.state == "landed":
        lands = task.id not in now.delivered and verdict(now, task).label != "passed"
    else:
        lands = has_ended and bool(task.last_saved) and (task.state not in SUCCEEDED or has_new_edits(task))
    is_at_rest = (has_ended and task.state != "landed") or now.needs_resuming(task)
    offered = {
        "send": task.state != "held" and not refusal(Send(task.id, "", run=run.id), run, task),
        "stop": not task.stopping and not refusal(StopTasks([task.id], run=run.id), run, task),
        "retry": is_at_rest and not refusal(Retry(task.id, run=run.id), run, task),
        "land": lands,
    }
    return [name for name, is_offered in offered.items() if is_offered]


def landing_branch(repo: Repository, run: RunRecord) -> str | None:
    """Where `land` would put the run's work now. None if that would be a new branch."""
    return run.invocation.branch or repo.current_branch()


def agents(repo: Repository) -> list[str]:
    """The names in tasks.yaml, and the presets whose program is on PATH. The usual one is first."""
    problems: list[Problem] = []
    settings = load_settings(repo, None, surroundings(repo, load_ownership(repo, problems)[0]), problems)
    if problems:
        raise InvalidInput(problems)
    names, usual = dict.fromkeys([*settings.spec.agents, *installed_presets()]), usual_agent(repo)
    return sorted(names, key=lambda name: name != usual)


def require_agent(repo: Repository, name: str) -> None:
    if name not in (known := agents(repo)):
        raise SuperviseError(f"'{name}' is not a configured agent", suggest(name, known))


def carry_out(repo: Repository, order: Order, stopper: Stopper) -> Document:
    """Returns the outcome for its receipt."""
    caller = Caller(repo, Observer(), stopper)
    match order:
        case Decision():
            decision = Decide(order.task, order.approve, order.subject, order.words, run=order.run)
            answer = ask(repo, decision, Observer(), stopper)
            return _outcome(answer, _decided(order, answer))
        case Message():
            answer = caller.send(order.task, order.words, [], order.run)
            return _outcome(answer, f"Sent. It {how_it_arrives(answer)}.")
        case Retrial():
            answer = caller.retry(order.task, order.words, [], order.again, order.run)
            return _outcome(answer, "You asked for an attempt.")
        case Stop():
            return {"said": "You stopped it.", "notes": caller.stop([order.task], order.run).notes}
        case StopAll():
            run = _look(repo, order.run).run
            if (run.kind, run.state) != ("run", "running"):
                raise SuperviseError(f"run {run.id} cannot be stopped from here", "see `supervise status`")
            tasks, notes = caller.stop([])
            return {"said": f"You stopped {count(len(tasks), 'task')}.", "notes": notes}
        case Landing():
            return _land(repo, order, stopper)
        case Addition():
            given = NewTask(
                order.prompt, order.id, order.scope, agent=order.agent, needs=order.needs, review=order.review
            )
            answer = caller.add(given)
            return _outcome(answer, "You added it.") | {"run": answer.taken_up_by, "task": answer.tasks[0].id}


def _outcome(answer: Answer, said: str) -> Document:
    task = answer.tasks[-1]
    return {"state": task.state, "reason": task.reason, "said": said, "notes": answer.notes}


def _decided(order: Decision, answer: Answer) -> str:
    task = answer.tasks[-1]
    kind = next((hold.kind for hold in reversed(task.holds) if hold.subject == order.subject), None)
    if kind == "question" and (order.approve or order.words):
        return "You answered."
    if order.approve:
        return "You approved it to start." if kind == "start" else "You approved it."
    if kind == "result" and order.words:
        return "You sent it back." if answer.taken_up_by else "Your comment is kept."
    return "You rejected it."


def _look(repo: Repository, run: str) -> Snapshot:
    with contextlib.closing(Journal(repo.state_dir)) as journal:
        return snapshot(repo, journal, run)


def _land(repo: Repository, order: Landing, stopper: Stopper) -> Document:
    now = _look(repo, order.run)
    task = next(task for task in now.tasks if task.id == order.task)
    if "land" not in actions(now, task) or not (work := task.last_saved) or work.number != order.attempt:
        raise SuperviseError(f"{task.id} is no longer as it was shown", "look at it again")
    if order.branch != landing_branch(repo, now.run):
        raise SuperviseError("another branch is checked out now", "look at it again")
    _, command = landing_of(repo, now.run, task.id, Invocation())
    for stray in strays(work) if task.state != "landed" else ():
        is_allowed = order.strays == "allow" and stray.rule != "config"
        (command.allow if is_allowed else command.drop).append(Pattern.for_path(stray.path).text)
    answer = ask(repo, command, Observer(), stopper)
    if not answer.landing:
        return {"said": f"{command.branch} has its work already.", "notes": answer.notes}
    # A landing that fails leaves the task as it was, so only this answer can say why.
    if (result := answer.tasks[-1]).state not in SUCCEEDED:
        log = result.cause and result.cause.log
        return {"error": f"{task.id} did not land", "hint": result.reason, "log": log}
    if obstacle := answer.landing.obstacle:
        return {"error": f"{answer.landing.target} was not moved", "hint": obstacle}
    return _outcome(answer, "You asked to land it.")
