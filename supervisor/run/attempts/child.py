"""Starting one child in its workspace, and watching it until it has ended."""

import contextlib
import copy
import math
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import msgspec

from boundary.ownership import Ownership
from boundary.verdict import Scope
from supervisor.agents.edit_hook import setup
from supervisor.agents.edit_hook.rules import Rules
from supervisor.agents.mailbox.setup import Mailbox
from supervisor.agents.protocol import PresetTranscript, Site, Transcript
from supervisor.agents.registry import concealer, name_of, prepare
from supervisor.agents.steps.log_end import latest
from supervisor.config.secrets import conceal
from supervisor.config.units import format_duration
from supervisor.gateway.front import Lane
from supervisor.git.repository import Repository
from supervisor.journal import causes
from supervisor.journal.causes import AnyCause
from supervisor.journal.measurements import RequestRecord
from supervisor.journal.records import AttemptRecord, Message
from supervisor.processes.awake import GLANCE, LAST_LOOK, AwakeClock
from supervisor.processes.ports import Ports
from supervisor.processes.protocol import Command, Exit, Process, shell
from supervisor.run.attempts.allowance import Allowance
from supervisor.run.attempts.control import Control
from supervisor.run.attempts.conversations import scratch_name
from supervisor.run.attempts.environment import workspace_variables
from supervisor.run.attempts.prompt import compose, within_turn
from supervisor.run.attempts.refused_writes import unmade_writes
from supervisor.run.attempts.resuming import Resumer, RunProgram
from supervisor.run.attempts.traffic import Meters, Traffic
from supervisor.run.machine.events import Measured, Noted, Progressed, Report, RunAttempt
from supervisor.workspaces.files import remove_tree
from supervisor.workspaces.protocol import Changes, Workspace

STALLED_AFTER = 60.0  # seconds of silence, or half the timeout if that is less


class Brief(msgspec.Struct, frozen=True):
    """What one attempt has besides its job."""

    #: The end of its prompt, and files that it is given, each by the variable that names it.
    prompt: str = ""
    files: Mapping[str, bytes] = {}
    #: A folder that is made before the child starts.
    folder: str = ""
    allowance: Allowance | None = None
    #: Has the last word on whether the child succeeded, given what it changed and what it said of itself.
    verify: Callable[[AttemptRecord, Changes, AnyCause | None], AnyCause | None] | None = None
    control: Control = msgspec.field(default_factory=Control)


class ChildTools(msgspec.Struct, frozen=True):
    """What all children are started with."""

    repo: Repository
    ownership: Ownership
    #: A folder that children can read. An overlay hides the journal's.
    scratch: Path
    ports: Ports
    meters: Meters
    report: Report


class Child:
    """Fills in the job's attempt."""

    def __init__(self, tools: ChildTools, job: RunAttempt, brief: Brief) -> None:
        self._tools, self._job, self._brief = tools, job, brief
        self._task, self._attempt = job.task, job.record.attempts[-1]
        self._process: Process | None = None
        self._traffic = Traffic(tools.meters, job)
        self._site: Site | None = None
        #: When it last heard from its model: a sign of life, like output.
        self._model_at = 0.0
        #: The time of the output up to which its log was last read.
        self._read_at = 0.0
        self._resumer = Resumer(tools.repo, job, self._report_attempt)

    def run(self, workspace: Workspace) -> AnyCause | None:
        """Returns why the child failed, if it did."""
        tools = self._tools
        self._brief.control.check()
        with (
            self._metered(workspace.root),
            self._scratch() as scratch,
            workspace_variables(self._job.run.id, tools.ports, workspace) as variables,
        ):
            failure = self._run(workspace, scratch, variables)
        return self._traffic.outcome(failure)

    def unmade_writes(self, changes: Changes) -> AnyCause | None:
        """Why the work must not land, if its own program refused a part of it."""
        if not self._site:
            return None
        rules = self._rules(self._site)._replace(scope=self._brief.control.scope or self._task.scope)
        changed = [entry.path for entry in changes.entries]
        return unmade_writes(self._tools.repo.git, rules, self._site.writes, changed)

    @property
    def _lane(self) -> Lane | None:
        return self._traffic.lane

    def _run(self, workspace: Workspace, scratch: Path, variables: dict[str, str]) -> AnyCause | None:
        task, attempt, repo, ownership = self._task, self._attempt, self._tools.repo, self._tools.ownership
        for variable, content in self._brief.files.items():
            (scratch / variable).write_bytes(content)
            variables[variable] = str(scratch / variable)
        prompt, mailbox = scratch / "prompt.txt", self._mailbox(scratch)
        text = compose(repo, ownership, task, self._job.record, self._job.run.config_files, mailbox.command)
        prompt.write_text(text + self._brief.prompt, encoding="utf-8", errors="backslashreplace")
        scope = [pattern.text for pattern in task.scope.patterns(ownership)]
        site = self._site = Site(
            workspace.root,
            scratch,
            prompt,
            self._traffic.routes,
            [*scope, *map(str, ownership.merge)],
            mailbox=mailbox.folder,
            checkout=repo.root,
        )
        variables |= {
            **dict(task.variables),
            "SUPERVISE_TASK": task.id,
            "SUPERVISE_ATTEMPT": str(attempt.number),
            "SUPERVISE_SCOPE": "\n".join(scope),
            "SUPERVISE_PROMPT_FILE": str(prompt),
            **mailbox.variables,
        }
        run_program = partial(self._run_program, workspace, variables)
        if task.agent and task.agent.preset:
            failure = self._run_preset(site, mailbox, run_program)
        else:
            failure = run_program(site)
        attempt.question = mailbox.take_question()
        return failure

    def _mailbox(self, scratch: Path) -> Mailbox:
        return Mailbox(scratch / "mailbox", self._tools.scratch)

    def _run_preset(self, site: Site, mailbox: Mailbox, run_program: RunProgram) -> AnyCause | None:
        rules, control = self._rules(site), self._brief.control
        hook = setup.install(rules, site.scratch / "hook", self._tools.scratch)

        def pass_on(message: Message, scope: Scope | None) -> None:
            with contextlib.suppress(OSError):  # then it is not heard, and the next attempt has it
                setup.set_rules(hook, rules._replace(scope=scope or rules.scope))
                mailbox.post(within_turn(message))

        mailbox.add_hook()
        control.listen(pass_on)
        try:
            return self._resumer.run(
                msgspec.structs.replace(site, hook=hook), run_program, self._traffic.has_budget
            )
        finally:
            control.listen(None)
            self._attempt.heard += mailbox.heard()
            self._attempt.notes += setup.notes(hook)

    def _run_program(self, workspace: Workspace, variables: dict[str, str], site: Site) -> AnyCause | None:
        attempt, log = self._attempt, self._tools.repo.state_dir / (self._attempt.log or "")
        self._brief.control.check()
        attempt.started, attempt.ended = time.time(), None  # it ran before, if it failed to resume
        process, transcript = self._start(workspace, site, variables, log)
        self._process, allowance = process, self._brief.allowance
        self._brief.control.watch(process)
        try:
            with allowance.running() if allowance else contextlib.nullcontext():
                ended, cut_short = self._watch(process)
        except BaseException:
            process.stop()
            raise
        finally:
            self._brief.control.watch(None)
        attempt.started, attempt.ended = ended.started, ended.ended
        attempt.peak_rss_bytes, attempt.silent_since = ended.peak_rss_bytes, None
        attempt.last_output = self._last_line(process)
        outcome = transcript.outcome(ended.status)
        attempt.summary = _clip(outcome.summary)
        # Only a failure of its own may be that of a conversation which cannot be resumed.
        kind = causes.AttemptFailed if self._traffic.has_setback else causes.ChildFailed
        return cut_short or (kind(outcome.failure) if outcome.failure else None)

    def _listen(self, transcript: PresetTranscript) -> None:
        self._resumer.listen(transcript)
        self._traffic.listen(transcript)

    def _start(
        self, workspace: Workspace, site: Site, variables: dict[str, str], log: Path
    ) -> tuple[Process, Transcript]:
        launch, transcript = prepare(self._task, site, self._listen)
        environment, argv = {**site.gateway, **launch.env, **variables}, launch.argv
        if folder := self._brief.folder:  # made from within, since only a workspace's commands see into it
            argv = [*shell('[ -d "./$0" ] || mkdir -p "./$0"; exec "$@"'), folder, *argv]
        stdin = site.prompt_file if self._task.agent else None
        command = Command(argv, log, environment, stdin, transcript.feed, programs=site.mailbox)
        return self._launch(workspace, site, command), transcript

    def _launch(self, workspace: Workspace, site: Site, command: Command) -> Process:
        return workspace.start(command)

    def _rules(self, site: Site) -> Rules:
        """What an edit is judged by before it is made."""
        tools, repo = self._tools, self._tools.repo
        slot = [] if site.root == repo.root else [str(site.root.parent)]  # a copy has a folder around it
        return Rules(
            root=str(site.root),
            base=self._attempt.base,
            scope=self._task.scope,
            ownership=tools.ownership,
            config_files=self._job.run.config_files,
            foreign_folders=[str(repo.root), str(repo.common_dir), str(tools.scratch.parent)],
            own_folders=[str(tools.scratch), *slot],
        )

    def _earlier_lane(self) -> Lane | None:
        """The gateway lane of the process's earlier task, if it had one."""
        return None

    def _watch(self, process: Process) -> tuple[Exit, AnyCause | None]:
        """Time in which the gateway or a suspension of ours holds the child up does not count."""
        timeout, lane, allowance = self._task.timeout or math.inf, self._lane, self._brief.allowance
        clock, excused, reported = AwakeClock(), 0.0, None
        while True:
            held = lane.held_seconds() if lane else 0.0
            left = timeout + held - clock.seconds()
            if allowance:
                allowance.credit(held + clock.suspended - excused)
                excused, left = held + clock.suspended, min(left, allowance.seconds_left)
            if lane and lane.halt:
                process.stop()
            glance = min(max(left, 0.05), GLANCE, timeout / 4) if reported and left > 0 else LAST_LOOK
            if ended := process.wait(glance):
                return ended, None
            if left <= 0:
                break
            reported = self._report_progress(process, min(STALLED_AFTER, timeout / 2), reported)
        spent = allowance.spent if allowance else None
        process.stop()
        ended = process.wait()
        assert ended
        late = causes.AttemptFailed(f"timed out after {format_duration(self._task.timeout or 0)}")
        return ended, causes.GaveUp(spent) if spent else late

    def _report_progress(
        self, process: Process, patience: float, reported: AttemptRecord | None
    ) -> AttemptRecord:
        attempt = self._attempt
        if self._lane and self._lane.busy:
            self._model_at = time.time()
        since = max(process.last_output[0], attempt.started or 0, self._model_at)
        attempt.last_output = self._last_line(process)
        attempt.silent_since = since if time.time() - since > patience else None
        if attempt != reported:
            self._report_attempt()
        return copy.copy(attempt)

    def _report_attempt(self) -> None:
        self._tools.report(Progressed(self._job.name, copy.deepcopy(self._attempt)))

    def _last_line(self, process: Process) -> str | None:
        """An event says nothing to a person, so the newest step of the log stands in for it."""
        (printed_at, line), site, attempt = process.last_output, self._site, self._attempt
        # Of a long event, the process has kept only the end.
        may_be_event = self._task.agent or line.endswith("}")
        if not (line and may_be_event and site and attempt.log):
            return _clip(conceal(line))
        if printed_at == self._read_at:
            return attempt.last_output
        self._read_at, log = printed_at, self._tools.repo.state_dir / attempt.log
        return _clip(latest(log, str(site.root), concealer(site.gateway.values()))) or attempt.last_output

    def _stop(self) -> None:
        if self._process:
            self._process.stop()

    def _heard(self, request: RequestRecord) -> None:
        attempt, request.task = self._attempt, self._task.id
        self._model_at = max(self._model_at, request.time + request.duration)
        if attempt.started and attempt.startup is None:
            attempt.startup = max(0.0, request.time - request.waited - attempt.started)
        self._tools.report(Measured(self._job.run.id, request))

    @contextlib.contextmanager
    def _scratch(self) -> Iterator[Path]:
        folder = self._tools.scratch / scratch_name(self._job.run.id, self._task.id, self._attempt.number)
        remove_tree(folder)
        folder.mkdir(mode=0o700)
        try:
            yield folder
        finally:
            with contextlib.suppress(OSError):
                remove_tree(folder)

    @contextlib.contextmanager
    def _metered(self, root: Path) -> Iterator[None]:
        traffic, allowance, agent = self._traffic, self._brief.allowance, self._task.agent
        traffic.open(
            root, [allowance.budget] if allowance else [], self._earlier_lane(), self._heard, self._stop
        )
        if traffic.obstacle:
            self._tools.report(Noted(f"{name_of(agent)} goes round the gateway: {traffic.obstacle}"))
        try:
            yield
        finally:
            traffic.close()


def _clip(line: str | None) -> str | None:
    return (line if len(line) <= 200 else line[:199] + "…") if line else None
