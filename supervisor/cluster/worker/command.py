"""A command on a worker. Its output waits in its pipes until the supervisor asks, so none piles up."""

import contextlib
import os
import select
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from supervisor.agents.mailbox.program import QUESTION_FILE
from supervisor.agents.mailbox.setup import Mailbox
from supervisor.cluster.messages import LONGEST_POLL, News, Order, Scratch
from supervisor.git.packs import CHUNK_BYTES
from supervisor.processes.ports import Ports, PortWatch
from supervisor.processes.protocol import Command
from supervisor.workspaces.files import remove_tree
from supervisor.workspaces.protocol import Workspace

#: Seconds for which output is gathered before it is sent.
_GATHERING = 0.1


class Running:
    """`shared` is a folder that commands can read and write. Close it once the command has ended."""

    def __init__(
        self, workspace: Workspace, order: Order, variables: Mapping[str, str], ports: Ports, shared: Path
    ) -> None:
        self._pipes: dict[int, int] = {}
        self._mailbox: Mailbox | None = None
        self._ports = PortWatch() if order.watches_ports else None
        with contextlib.ExitStack() as closing, contextlib.ExitStack() as theirs:
            closing.callback(self._drop_pipes)
            variables = {**variables, **order.variables}
            if "SUPERVISE_PORT" in variables:
                variables["SUPERVISE_PORT"] = str(closing.enter_context(ports.lend()))
            if order.scratch:
                closing.callback(remove_tree, folder := Path(tempfile.mkdtemp(dir=shared)))
                variables = self._fill(folder, order.scratch, variables)
            streams = [theirs.enter_context(open(os.devnull, "rb")).fileno()]
            for index in range(order.streams):
                reader, writer = os.pipe()
                theirs.callback(os.close, writer)
                os.set_blocking(reader, False)
                self._pipes[reader] = index
                streams.append(writer)
            programs = self._mailbox.folder if self._mailbox else None
            streams = [*streams[:2], streams[-1]]
            self.process = workspace.start(
                Command(order.argv, Path(os.devnull), variables, programs=programs, streams=streams)
            )
            self.close = closing.pop_all().close

    def news(self) -> News:
        output, size, deadline = list[tuple[int, bytes]](), 0, time.monotonic() + LONGEST_POLL
        while size < CHUNK_BYTES and (left := deadline - time.monotonic()) > 0:
            # Not until the pipes close: a daemon outside the tree may have been handed one.
            ended = self.process.wait(0 if self._pipes else min(left, _GATHERING))
            pieces = self._read(0 if ended else min(left, _GATHERING))
            output += pieces
            if port := self._ports.opened(at_once=bool(ended)) if self._ports else None:
                self._ports = None
            if ended or port:
                return News(output, ended, self._question() if ended else None, port)
            if pieces:
                size += sum(len(data) for _, data in pieces)
                deadline = min(deadline, time.monotonic() + _GATHERING)
        return News(output, None)

    def _read(self, seconds: float) -> list[tuple[int, bytes]]:
        poll, pieces = select.poll(), []
        for pipe in self._pipes:
            poll.register(pipe, select.POLLIN)
        for pipe, _ in poll.poll(seconds * 1000) if self._pipes else ():
            if data := os.read(pipe, CHUNK_BYTES):
                pieces.append((self._pipes[pipe], data))
            else:
                del self._pipes[pipe]
                os.close(pipe)
        return pieces

    def _drop_pipes(self) -> None:
        while self._pipes:
            os.close(self._pipes.popitem()[0])

    def _fill(self, folder: Path, scratch: Scratch, variables: dict[str, str]) -> dict[str, str]:
        """Returns the variables, which name this folder where they named the supervisor's."""
        for name, content in scratch.files.items():
            (folder / name).write_bytes(content.replace(os.fsencode(scratch.folder), os.fsencode(folder)))
        self._mailbox = Mailbox(folder / "mailbox", folder.parent)
        moved = {name: value.replace(scratch.folder, str(folder)) for name, value in variables.items()}
        return moved | self._mailbox.variables

    def _question(self) -> bytes | None:
        with contextlib.suppress(OSError):
            if self._mailbox:
                with (self._mailbox.folder / QUESTION_FILE).open("rb") as file:
                    return file.read(CHUNK_BYTES)
        return None
