"""One agent process that serves task after task, and the turn that each task takes on it."""

import asyncio
import contextlib
import importlib
import json
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boundary.words import abridged
from supervisor.agents.acp import programs
from supervisor.agents.acp.conversation import Conversation, Judge
from supervisor.agents.acp.wire import Wire
from supervisor.agents.events import one_line
from supervisor.agents.plain import describe_status
from supervisor.agents.protocol import Outcome, Site
from supervisor.agents.registry import concealer
from supervisor.errors import SuperviseError
from supervisor.processes import resident
from supervisor.processes.output import CappedLog
from supervisor.processes.protocol import Command, Exit, Process

if TYPE_CHECKING:
    from supervisor.agents.acp.client import Client


class Worker:
    """A warm agent process, which its first turn starts. Used by one thread at a time."""

    def __init__(
        self, argv: Sequence[str], site: Site, env: Mapping[str, str], start: Callable[[Command], Process]
    ) -> None:
        #: Why it must get no further task.
        self.retire_reason: str | None = None
        self.turns = 0
        self.exit: Exit | None = None
        self.error: SuperviseError | None = None
        self._argv, self._site, self._env, self._start = argv, site, env, start
        self._conceal = concealer(site.gateway.values())
        self._mark = ""
        self._process: Process | None = None
        self._resident: resident.Resident | None = None
        self._client: Client | None = None
        self._conversation: Conversation | None = None
        self._complaint: str | None = None
        self._last_words: str | None = None
        self._loop = asyncio.new_event_loop()
        self._wire = Wire(site.scratch / "input", self._loop)
        self._speaker = threading.Thread(target=self._loop.run_forever, name="acp", daemon=True)
        self._listener = threading.Thread(target=self._listen, name="acp-output", daemon=True)
        self._speaker.start()

    def take(self, prompt: str, log: Path, judge: Judge, session: str | None = None) -> "Turn":
        """Starts a turn: in `session`, which an earlier turn of this worker had, or else in a new one."""
        turn = Turn(self, CappedLog(log), self._site.root, judge)
        turn.conversation.session = session
        turn.tidy = programs.tidier(self._argv, self._site.root)
        self._conversation = turn.conversation
        self.turns += 1
        self._last_words = None
        if self._resident:
            self._resident.thaw()
        if not self._process:
            launch = programs.launch(self._argv, self._site)
            env = {**self._site.gateway, **launch.env, **self._env}
            listeners = self._hear, self._log, self._note_mark
            self._process = self._start(
                Command(launch.argv, Path(os.devnull), env, self._wire.path, *listeners)
            )
            self._listener.start()
        turn.answer = asyncio.run_coroutine_threadsafe(self._converse(turn, prompt), self._loop)
        return turn

    def freeze(self) -> None:
        """Kills what the agent spawned and pauses it, or ends it if it is to retire."""
        if not self.retire_reason and not (self._resident and not self.exit and self._resident.freeze()):
            self.retire_reason = (
                "it ended by itself" if self.exit else "it, or what it started, would not stop"
            )
        if self.retire_reason:
            self._end()
        self._conversation = None

    def thaw(self) -> None:
        if self._resident:
            self._resident.thaw()

    def rss_bytes(self) -> int | None:
        if self.exit:
            return self.exit.peak_rss_bytes
        return self._resident.rss_bytes() if self._resident else None

    def stop(self, why: str) -> None:
        """Tells the process to end, and retires the worker. Returns at once; safe from any thread."""
        self.retire_reason = self.retire_reason or why
        if self._process:
            self._process.stop()

    def close(self) -> None:
        """Ends the worker, and returns when all of it is dead."""
        if self._loop.is_closed():
            return
        self._end()
        closing = self._client.close() if self._client else self._wire.close()
        with contextlib.suppress(Exception):
            asyncio.run_coroutine_threadsafe(closing, self._loop).result(5)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._speaker.join()
        self._loop.close()

    def _note_mark(self, mark: str) -> None:
        self._mark = mark

    def _end(self) -> None:
        if self._process:
            if self._resident:
                self._resident.kill()  # with no grace, in which a paused program would run again
            self._process.stop()
            self._listener.join()

    async def _converse(self, turn: "Turn", prompt: str) -> str | None:
        # Only now, so that the library loads while the program starts.
        client = importlib.import_module("supervisor.agents.acp.client")
        try:
            if not self._client:
                self._client = client.Client(self._wire, self._find)
                await self._client.greet()
                self._resident = resident.Resident(self._mark)
            if turn.conversation.session:
                try:
                    turn.ready = time.time()
                    return await self._client.prompt(turn.conversation, prompt)
                except client.Broken as error:  # it may have dropped the session, or the API its history
                    if turn.conversation.answered:
                        raise
                    turn.not_resumed = self._conceal(str(error))
            await self._client.open(turn.conversation)
            turn.ready = time.time()
            return await self._client.prompt(turn.conversation, prompt)
        except client.Broken as error:
            self.retire_reason = self.retire_reason or "it broke off a task"
            return self._conceal(str(error))
        except OSError:
            self.retire_reason = self.retire_reason or "it ended by itself"
            if self._complaint:
                return self._complaint
            await asyncio.to_thread(self._listener.join, 5)
            status = describe_status(self.exit.status) if self.exit else None
            return ": ".join(filter(None, [status or "ended without a result", self._last_words]))

    def _find(self, session: str, acting: bool) -> Conversation | None:
        conversation = self._conversation
        if conversation and conversation.session == session:
            return conversation
        if acting:
            self.retire_reason = self.retire_reason or "it went on working after its turn"
        return None

    def _listen(self) -> None:
        assert self._process
        try:
            self.exit = self._process.wait()
        except SuperviseError as error:
            self.error = error
        finally:
            self._wire.hand(None)

    def _hear(self, line: str) -> None:
        if not line.startswith("{"):  # a banner, or a stray print
            self._log(line)
            return
        try:
            message: dict[str, Any] = json.loads(self._conceal(line))
        except (ValueError, RecursionError):
            self._log(line)
            self._complaint = "sent a message that is not valid JSON"
            self.stop("it broke the protocol")
        else:
            self._wire.hand(message)

    def _log(self, line: str) -> None:
        if conversation := self._conversation:
            conversation.log(line := self._conceal(line))
            self._last_words = one_line(line) or self._last_words


class Turn:
    """One task on a worker. To the run, this is the child's process and its transcript."""

    answer: "Future[str | None]"
    tidy: Callable[[], None]

    def __init__(self, worker: Worker, log: CappedLog, root: Path, judge: Judge) -> None:
        self.conversation = Conversation(root, judge, self._write)
        #: When the agent could be given the prompt.
        self.ready: float | None = None
        #: Why the agent would not go on in the session that it was given.
        self.not_resumed: str | None = None
        #: Whether a model request is under way. One that outlasts the turn would be the next task's.
        self.asking: Callable[[], bool] = lambda: False
        self._worker, self._log = worker, log
        self._lock = threading.Lock()
        self._started = time.time()
        self._exit: Exit | None = None
        self._failure: str | None = None

    @property
    def last_output(self) -> tuple[float, str]:
        return self.conversation.last_output

    def wait(self, seconds: float | None = None) -> Exit | None:
        if not self._exit:
            try:
                self._failure = self.answer.result(seconds)
            except TimeoutError:
                with self._lock:
                    self._log.refresh()
                return None
            self._finish()
        return self._exit

    def stop(self) -> None:
        self._worker.stop("it had to be stopped")

    def feed(self, line: str) -> None:
        self.conversation.log(line)

    def outcome(self, status: int) -> Outcome:
        summary, denied = self.conversation.said, self.conversation.denied
        if denied:
            summary = f"{summary or ''} (permission denied: {abridged(denied, 3)})".strip()
        return Outcome(self._failure, summary)

    def _finish(self) -> None:
        worker, conversation = self._worker, self.conversation
        patience = time.monotonic() + 2
        while not worker.retire_reason and self.asking() and time.monotonic() < patience:
            time.sleep(0.005)
        worker.retire_reason = worker.retire_reason or conversation.retire_reason
        if conversation.unfinished or self.asking():
            worker.retire_reason = worker.retire_reason or "it was still at work when its turn ended"
        memory = worker.rss_bytes()
        worker.freeze()
        self.tidy()
        conversation.end_line()
        with self._lock:
            self._exit = Exit(1 if self._failure else 0, self._started, time.time(), memory)
            self._log.close()
        if worker.error:
            raise worker.error

    def _write(self, data: bytes) -> None:
        with self._lock:
            if not self._exit:
                self._log.write(data)
