"""One attempt at one task: from leasing a workspace to saved and judged work."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from boundary.words import abridged
from supervisor.agents.protocol import Outcome
from supervisor.agents.registry import prepare
from supervisor.config.tasks import Task
from supervisor.config.units import format_duration
from supervisor.errors import Interrupted, SuperviseError
from supervisor.journal.logs import tail
from supervisor.journal.records import AttemptRecord
from supervisor.processes.protocol import Command, Exit, Process
from supervisor.run import results
from supervisor.run.context import Context
from supervisor.run.prompt import compose
from supervisor.run.results import Fate
from supervisor.workspaces.protocol import Harvest, Request, SetupFailed, Workspace

STALLED_AFTER = 60.0  # seconds of silence, or half the timeout if that is less
_GLANCE = 1.0
_FEEDBACK_LINES = 40


def label(run: str, task: str, attempt: int) -> str:
    return f"{run} {attempt} {task}"


class Attempt:
    def __init__(self, context: Context, task: Task, base: str) -> None:
        self._context = context
        self._ledger = context.ledger
        self._task = task
        self._record = self._ledger.tasks[task.id]
        self._previous = self._record.last
        log = self._ledger.new_log(task.id)
        self._log = self._ledger.path(log)
        self._attempt = AttemptRecord(len(self._record.attempts) + 1, base, log)

    def run(self) -> Fate:
        name, attempt = self._task.id, self._attempt
        self._record.attempts.append(attempt)
        self._ledger.move(name, "running")
        scope = self._task.scope.patterns(self._context.ownership)
        request = Request(attempt.base, self._log, label(self._ledger.run.id, name, attempt.number), scope)
        try:
            workspace = self._context.workspaces.lease(request)
        except SetupFailed as error:
            return Fate(name, "failed", error.message)
        try:
            failure = self._run_child(workspace)
        except Interrupted:
            failure = "interrupted"
        # Whatever its exit status: a child may exit 0 when told to stop, with its work half done.
        if cancelled := self._context.stopper.requested:
            failure = "interrupted"
        try:
            harvest = workspace.collect()
            results.save(self._context.objects, self._ledger.run.id, self._record, attempt, harvest)
        except (SuperviseError, OSError) as error:
            attempt.notes.append("its workspace is kept, and `supervise land` can recover the work")
            return Fate(name, "failed", f"could not save its work: {error}")
        fate = self._judge(harvest, failure)
        attempt.accepted = fate.result is not None
        self._ledger.save(self._record)
        workspace.release()
        return Fate(name, "cancelled", "interrupted") if cancelled else fate

    def _judge(self, harvest: Harvest, failure: str | None) -> Fate:
        name, attempt = self._task.id, self._attempt
        changes = [entry.change for entry in harvest.entries] + [change for change, _ in harvest.unlandable]
        results.judge_attempt(self._context, self._task.scope, attempt, changes)
        if not failure and not attempt.violations:
            if harvest.unlandable:
                failure = "cannot land " + abridged((f"{c.path} ({why})" for c, why in harvest.unlandable), 3)
            elif harvest.aside and not harvest.entries:
                failure = f"left its work in git ({abridged(harvest.aside)}), not in its files"
        if failure:
            return Fate(name, "failed", failure, retry=True)
        return results.fate_of(self._context, self._record, attempt, harvest.entries)

    def _run_child(self, workspace: Workspace) -> str | None:
        """Why it failed, if it did."""
        task, attempt = self._task, self._attempt
        launch, transcript = prepare(task)
        with self._prompt_file() as prompt, self._context.variables(workspace) as variables:
            variables |= {
                "SUPERVISE_TASK": task.id,
                "SUPERVISE_ATTEMPT": str(attempt.number),
                "SUPERVISE_SCOPE": "\n".join(map(str, task.scope.patterns(self._context.ownership))),
                "SUPERVISE_PROMPT_FILE": str(prompt),
            }
            stdin = prompt if task.agent else None
            attempt.started = time.time()
            command = Command(launch.argv, self._log, {**launch.env, **variables}, stdin, transcript.feed)
            process = workspace.start(command)
            try:
                ended, cut_short = self._watch(process)
            except BaseException:
                process.stop()
                raise
        attempt.started, attempt.ended = ended.started, ended.ended
        attempt.peak_rss_bytes, attempt.silent_since = ended.peak_rss_bytes, None
        attempt.last_output = _clip(process.last_output[1])
        outcome: Outcome = transcript.outcome(ended.status)
        attempt.summary = _clip(outcome.summary)
        return cut_short or outcome.failure

    def _watch(self, process: Process) -> tuple[Exit, str | None]:
        timeout = self._task.timeout or float("inf")
        deadline = time.monotonic() + timeout
        while (left := deadline - time.monotonic()) > 0:
            if ended := process.wait(min(left, _GLANCE, timeout / 4)):
                return ended, None
            self._report_progress(process, min(STALLED_AFTER, timeout / 2))
        process.stop()
        ended = process.wait()
        assert ended
        return ended, f"timed out after {format_duration(timeout)}"

    def _report_progress(self, process: Process, patience: float) -> None:
        attempt = self._attempt
        since, line = process.last_output
        since = max(since, attempt.started or 0)
        progress = _clip(line), since if time.time() - since > patience else None
        if progress != (attempt.last_output, attempt.silent_since):
            attempt.last_output, attempt.silent_since = progress
            self._ledger.save(self._record)

    @contextlib.contextmanager
    def _prompt_file(self) -> Iterator[Path]:
        previous, output = self._previous, []
        if previous and previous.state in ("failed", "check_failed"):
            log = previous.check_log or previous.log
            output = tail(self._ledger.path(log), _FEEDBACK_LINES) if log else []
        text = compose(self._task, self._context.ownership, previous, output)
        path = self._context.scratch / f"prompt-{self._record.position}.txt"
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)


def _clip(line: str | None) -> str | None:
    return (line if len(line) <= 200 else line[:199] + "…") if line else None
