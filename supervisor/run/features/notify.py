"""`notify`: the user's commands for a task that is held, fails or lands, and for a run that is done."""

from collections import Counter

from supervisor.config.spec import NotifySpec
from supervisor.git.command import clean_environment
from supervisor.git.refs import ROOT
from supervisor.git.repository import Repository
from supervisor.journal import causes
from supervisor.journal.records import RunRecord, TaskRecord
from supervisor.processes.plain import run_plain
from supervisor.processes.protocol import shell
from supervisor.run.machine.events import Job, Noted, Report
from supervisor.run.machine.state import Feature, MachineState
from supervisor.run.machine.transitions import resting_state

_PATIENCE = 30.0  # seconds that a command may take
_LONGEST_VALUE = 10_000  # characters; the kernel refuses a very long variable


class Notify(Job, frozen=True):
    script: str
    #: The details go in the environment, never into the command.
    details: dict[str, str]


class Notifier(Feature):
    """A task has the commands of its own file, or else those of the live run."""

    def __init__(self, scripts: NotifySpec) -> None:
        self._scripts = scripts
        self._has_said_done = False

    def stepped(self, state: MachineState) -> None:
        for (name, _), task in state.changed.items():
            self._has_said_done = False
            scripts = (task.definition and task.definition.notify) or self._scripts
            if (event := _event_of(state, task)) and (script := getattr(scripts, event)):
                state.start(Notify(script, _of_task(state, event, state.runs[name].run, task)))
        is_done = state.is_idle and not state.jobs_out and (state.fault or not state.stopping)
        if state.run and self._scripts.done and is_done and not self._has_said_done:
            self._has_said_done = True
            state.start(Notify(self._scripts.done, _of_run(state, state.run)))


def _event_of(state: MachineState, task: TaskRecord) -> str | None:
    if task.state == "held":
        return "held" if task.holds[-1].since == state.now else None
    if task.state == "landed":
        return "landed" if task.branch and not task.bound_for else None
    return (
        "failed" if task.state in causes.FAILURES and not isinstance(task.cause, causes.TurnedDown) else None
    )


def _of_task(state: MachineState, event: str, run: RunRecord, task: TaskRecord) -> dict[str, str]:
    hold, saved = task.holds[-1] if event == "held" else None, task.last_saved
    work = (saved and saved.saved) if not hold or hold.kind == "question" else hold.commit
    summary = task.last.summary if task.last and not (hold and hold.kind == "start") else None
    return _of_run(state, run) | {
        "EVENT": event,
        "TASK": task.id,
        "STATE": task.state,
        "BRANCH": task.branch or run.single_target or "",
        "COMMIT": task.commit or work or "",
        "REASON": task.reason or "",
        "SUMMARY": summary or task.title,
    }


def _of_run(state: MachineState, run: RunRecord) -> dict[str, str]:
    stored = state.runs[run.id]
    guests = (state.runs[name].tasks[task] for name, task in run.guests if name in state.runs)
    states = Counter(task.state for task in (*stored.tasks.values(), *guests))
    return {
        "EVENT": "done",
        "RUN": run.id,
        "TASK": "",
        "STATE": "interrupted" if state.fault else resting_state(stored),
        "BRANCH": run.single_target or "",
        "COMMIT": run.head,
        "REASON": state.fault.message if state.fault else run.obstacle or "",
        "SUMMARY": ", ".join(f"{number} {name.replace('_', ' ')}" for name, number in sorted(states.items())),
        "WAITING": str(states["held"]),
    }


def notify(repo: Repository, report: Report, job: Notify) -> None:
    told = {
        f"SUPERVISE_{key}": value.replace("\0", "")[:_LONGEST_VALUE] for key, value in job.details.items()
    }
    if (saved := job.details["COMMIT"]).startswith(ROOT):
        told["SUPERVISE_COMMIT"] = repo.lookup(saved) or ""
    try:
        result = run_plain(shell(job.script), repo.root, clean_environment() | told, timeout=_PATIENCE)
        fault = result.complaint.splitlines()[-1][:200] if result.status else None
    except (OSError, UnicodeError) as error:
        fault = str(error) or f"it took over {_PATIENCE:g} s"
    if fault:
        occasion = f"{job.details['TASK']} {job.details['EVENT']}".lstrip()
        report(Noted(f"`notify` failed: {fault} (for: {occasion})"))
