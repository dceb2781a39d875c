"""Starting one child in its workspace, and watching it until it has ended."""

import contextlib
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from supervisor.agents.protocol import Site
from supervisor.agents.registry import prepare
from supervisor.config.tasks import Task
from supervisor.config.units import format_duration
from supervisor.gateway.front import Lane
from supervisor.journal.logs import tail
from supervisor.journal.records import AttemptRecord, TaskRecord
from supervisor.processes.protocol import Command, Exit, Process
from supervisor.run.context import Context
from supervisor.run.prompt import compose
from supervisor.workspaces.protocol import Workspace

STALLED_AFTER = 60.0  # seconds of silence, or half the timeout if that is less
_GLANCE = 1.0
_FEEDBACK_LINES = 40


@dataclass(frozen=True)
class Failure:
    reason: str
    #: Whether another attempt could end differently.
    retry: bool = True
    #: The provider is at fault, and the task is to wait for `--resume`.
    parked: bool = False


class Child:
    """Fills in the task's last attempt."""

    def __init__(self, context: Context, task: Task, record: TaskRecord) -> None:
        self._context = context
        self._task = task
        self._record = record
        self._attempt: AttemptRecord = record.attempts[-1]
        self._process: Process | None = None
        self._lane: Lane | None = None
        self._model_at = 0.0

    def run(self, workspace: Workspace) -> Failure | None:
        attempt = self._attempt
        with self._metered(), self._scratch() as scratch, self._context.variables(workspace) as variables:
            failure = self._run(workspace, scratch, variables)
        if self._lane and (halt := self._lane.halt):
            return Failure(halt.reason, retry=False, parked=halt.kind == "parked")
        # Some agents exit 0 with half an edit made when the API fails them.
        if (traffic := attempt.traffic) and traffic.failure:
            reason = f"its last model request failed: {traffic.failure}"
            return Failure(f"{failure}; {reason}" if failure else reason, retry=not traffic.hopeless)
        return Failure(failure) if failure else None

    def _run(self, workspace: Workspace, scratch: Path, variables: dict[str, str]) -> str | None:
        task, attempt = self._task, self._attempt
        prompt = scratch / "prompt.txt"
        prompt.write_text(self._prompt(), encoding="utf-8", errors="backslashreplace")
        scope = [pattern.text for pattern in task.scope.patterns(self._context.ownership)]
        routes = self._lane.variables if self._lane else {}
        launch, transcript = prepare(task, Site(workspace.root, scratch, prompt, routes, scope))
        variables |= {
            "SUPERVISE_TASK": task.id,
            "SUPERVISE_ATTEMPT": str(attempt.number),
            "SUPERVISE_SCOPE": "\n".join(scope),
            "SUPERVISE_PROMPT_FILE": str(prompt),
        }
        log = self._context.ledger.path(attempt.log or "")
        environment = {**routes, **launch.env, **variables}
        attempt.started = time.time()
        command = Command(launch.argv, log, environment, prompt if task.agent else None, transcript.feed)
        process = self._process = workspace.start(command)
        try:
            ended, cut_short = self._watch(process)
        except BaseException:
            process.stop()
            raise
        attempt.started, attempt.ended = ended.started, ended.ended
        attempt.peak_rss_bytes, attempt.silent_since = ended.peak_rss_bytes, None
        attempt.last_output = self._last_line(process)
        outcome = transcript.outcome(ended.status)
        attempt.summary = _clip(outcome.summary)
        return cut_short or outcome.failure

    def _watch(self, process: Process) -> tuple[Exit, str | None]:
        timeout, lane = self._task.timeout or float("inf"), self._lane
        deadline = time.monotonic() + timeout
        while (left := deadline + (lane.held_seconds() if lane else 0) - time.monotonic()) > 0:
            if lane and lane.halt:
                process.stop()
            if ended := process.wait(min(max(left, 0.05), _GLANCE, timeout / 4)):
                return ended, None
            self._report_progress(process, min(STALLED_AFTER, timeout / 2))
        process.stop()
        ended = process.wait()
        assert ended
        return ended, f"timed out after {format_duration(timeout)}"

    def _report_progress(self, process: Process, patience: float) -> None:
        attempt = self._attempt
        if self._lane and self._lane.busy:
            self._model_at = time.time()
        heard = self._context.ledger.last_request.get(self._task.id, 0)
        since = max(process.last_output[0], attempt.started or 0, self._model_at, heard)
        progress = self._last_line(process), since if time.time() - since > patience else None
        if progress != (attempt.last_output, attempt.silent_since):
            attempt.last_output, attempt.silent_since = progress
            self._context.ledger.save(self._record)

    def _last_line(self, process: Process) -> str | None:
        """A preset's stream of JSON events says nothing to a person."""
        line = process.last_output[1]
        is_event = self._task.agent and self._task.agent.preset and '":' in line
        return None if is_event else _clip(line)

    def _stop(self) -> None:
        if self._process:
            self._process.stop()

    @contextlib.contextmanager
    def _metered(self) -> Iterator[None]:
        if gateway := self._context.gateway:
            spent = [attempt.traffic for attempt in self._record.attempts if attempt.traffic]
            self._lane = gateway.open_lane(
                self._task.id, self._attempt.number, self._task.budget, spent, self._stop
            )
        try:
            yield
        finally:
            self._attempt.traffic = self._lane.close() if self._lane else None

    @contextlib.contextmanager
    def _scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._context.scratch, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def _prompt(self) -> str:
        previous, output = next(reversed(self._record.attempts[:-1]), None), []
        if previous and previous.state in ("failed", "check_failed"):
            log = previous.check_log or previous.log
            output = tail(self._context.ledger.path(log), _FEEDBACK_LINES) if log else []
        return compose(self._task, self._context.ownership, previous, output)


def _clip(line: str | None) -> str | None:
    return (line if len(line) <= 200 else line[:199] + "…") if line else None
