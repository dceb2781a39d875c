"""Starting one child in its workspace, and watching it until it has ended."""

import contextlib
import math
import os
import posixpath
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from supervisor.agents.protocol import Site, Transcript
from supervisor.agents.registry import prepare
from supervisor.config.placeholders import as_line
from supervisor.config.tasks import Item, Task
from supervisor.config.units import format_duration
from supervisor.gateway.front import Lane
from supervisor.journal.logs import tail
from supervisor.journal.records import AttemptRecord, TaskRecord
from supervisor.processes.protocol import Command, Exit, Process, shell
from supervisor.run.context import Context
from supervisor.run.maps import failed_items
from supervisor.run.merging import diff_to_redo
from supervisor.run.prompt import compose, describe_items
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
    #: Only the child says so, by its exit status or its output.
    own_word: bool = False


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
        self._allowance = context.allowances.get(task.item.map) if task.item else None

    def run(self, workspace: Workspace) -> Failure | None:
        attempt = self._attempt
        with self._metered(), self._scratch() as scratch, self._context.variables(workspace) as variables:
            failure = self._run(workspace, scratch, variables)
        if self._lane and (halt := self._lane.halt):
            return Failure(halt.reason, retry=False, parked=halt.kind == "parked")
        # Some agents exit 0 with half an edit made when the API fails them.
        if (traffic := attempt.traffic) and traffic.failure:
            reason = f"its last model request failed: {traffic.failure}"
            return Failure(f"{failure.reason}; {reason}" if failure else reason, retry=not traffic.hopeless)
        return failure

    def _run(self, workspace: Workspace, scratch: Path, variables: dict[str, str]) -> Failure | None:
        task, attempt = self._task, self._attempt
        prompt = scratch / "prompt.txt"
        failed = failed_items(task, self._context.workload, self._context.ledger.tasks)
        if failed is not None:
            listing = scratch / "failed.txt"
            listing.write_bytes(os.fsencode("".join(f"{as_line(item.path)}\n" for item, _ in failed)))
            variables["SUPERVISE_FAILED_FILE"] = str(listing)
        prompt.write_text(
            self._prompt() + describe_items(failed), encoding="utf-8", errors="backslashreplace"
        )
        scope = [pattern.text for pattern in task.scope.patterns(self._context.ownership)]
        routes = self._lane.variables if self._lane else {}
        editable = [*scope, *map(str, self._context.ownership.merge)]
        site = Site(workspace.root, scratch, prompt, routes, editable)
        variables |= {
            **dict(task.variables),
            "SUPERVISE_TASK": task.id,
            "SUPERVISE_ATTEMPT": str(attempt.number),
            "SUPERVISE_SCOPE": "\n".join(scope),
            "SUPERVISE_PROMPT_FILE": str(prompt),
        }
        log = self._context.ledger.path(attempt.log or "")
        attempt.started = time.time()
        process, transcript = self._start(workspace, site, variables, log)
        self._process = process
        try:
            with self._allowance.running() if self._allowance else contextlib.nullcontext():
                ended, cut_short = self._watch(process)
        except BaseException:
            process.stop()
            raise
        attempt.started, attempt.ended = ended.started, ended.ended
        attempt.peak_rss_bytes, attempt.silent_since = ended.peak_rss_bytes, None
        attempt.last_output = self._last_line(process)
        outcome = transcript.outcome(ended.status)
        attempt.summary = _clip(outcome.summary)
        return cut_short or (Failure(outcome.failure, own_word=True) if outcome.failure else None)

    def _start(
        self, workspace: Workspace, site: Site, variables: dict[str, str], log: Path
    ) -> tuple[Process, Transcript]:
        launch, transcript = prepare(self._task, site)
        environment = {**site.gateway, **launch.env, **variables}
        stdin = site.prompt_file if self._task.agent else None
        argv = _with_output_folder(launch.argv, self._task.item)
        return workspace.start(Command(argv, log, environment, stdin, transcript.feed)), transcript

    def _earlier_lane(self) -> Lane | None:
        """One whose URL the child has already."""
        return None

    def _watch(self, process: Process) -> tuple[Exit, Failure | None]:
        timeout, lane, allowance = self._task.timeout or math.inf, self._lane, self._allowance
        deadline, held = time.monotonic() + timeout, 0.0
        while True:
            before, held = held, lane.held_seconds() if lane else 0.0
            if allowance:
                allowance.credit(held - before)
            left = min(deadline + held - time.monotonic(), allowance.seconds_left if allowance else math.inf)
            if left <= 0:
                break
            if lane and lane.halt:
                process.stop()
            if ended := process.wait(min(max(left, 0.05), _GLANCE, timeout / 4)):
                return ended, None
            self._report_progress(process, min(STALLED_AFTER, timeout / 2))
        spent = allowance.spent if allowance else None
        process.stop()
        ended = process.wait()
        assert ended
        return ended, Failure(
            spent or f"timed out after {format_duration(self._task.timeout or 0)}", not spent
        )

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
            shared = [self._allowance.budget] if self._allowance else []
            earlier = self._earlier_lane()
            self._lane = (earlier.reopen if earlier else gateway.open_lane)(
                self._task.id, self._attempt.number, self._task.budget, spent, self._stop, shared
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
        diff = diff_to_redo(self._context, previous)
        return compose(self._task, self._context.ownership, previous, output, diff)


def _with_output_folder(argv: Sequence[str], item: Item | None) -> Sequence[str]:
    """Made from within, since only a workspace's commands can see into it."""
    folder = posixpath.dirname(item.output) if item and item.output != item.path else ""
    return [*shell('[ -d "./$0" ] || mkdir -p "./$0"; exec "$@"'), folder, *argv] if folder else argv


def _clip(line: str | None) -> str | None:
    return (line if len(line) <= 200 else line[:199] + "…") if line else None
