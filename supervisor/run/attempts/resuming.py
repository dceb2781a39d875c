"""Running a preset's program in its earlier conversation, or else in a new one."""

import uuid
from collections.abc import Callable

from msgspec.structs import replace

from supervisor.agents.protocol import KeptConversation, PresetTranscript, Site
from supervisor.errors import Interrupted
from supervisor.git.repository import Repository
from supervisor.journal.causes import AnyCause, ChildFailed
from supervisor.journal.records import ConversationRecord
from supervisor.run.attempts.conversations import AGENT_SCRATCH, Conversations
from supervisor.run.machine.events import RunAttempt
from supervisor.workspaces.files import remove_tree

NEW_CONVERSATION = "it started a new conversation"
_MOVED = """
Your copy of the repository is now {new}. Earlier in this conversation it was {old}, which is no longer \
yours: neither read nor write there.
"""

#: Runs the program to its end, and returns why it failed, if it did.
RunProgram = Callable[[Site], AnyCause | None]


def not_resumed(attempt: int, reason: str) -> str:
    return f"that of attempt {attempt} could not be resumed ({reason})"


class _NotResumed(Exception):
    """The earlier conversation is of no use. The text says why."""


class Resumer:
    """Serves one attempt. `report` puts that attempt in the journal, as it is then."""

    def __init__(self, repo: Repository, job: RunAttempt, report: Callable[[], None]) -> None:
        *self._earlier, self._attempt = job.record.attempts
        self._task, self._report = job.task, report
        self._conversations = Conversations(repo, job.run.id, job.task.id)
        self._answered = False

    def run(self, site: Site, run_program: RunProgram, has_budget: bool) -> AnyCause | None:
        """Under a budget there is always a session, since its file tells the usage as it grows."""
        site, notes = replace(site, scratch=site.scratch / AGENT_SCRATCH), self._attempt.notes
        note = None
        if self._attempt.continues is not None:
            try:
                return self._resume(site, run_program)
            except _NotResumed as why:
                notes.append(note := f"{NEW_CONVERSATION}: {why}")
        new = KeptConversation(str(uuid.uuid4())) if self._task.continues or has_budget else None
        try:
            return self._take_turn(replace(site, conversation=new), run_program, None)
        except Interrupted:  # so it never started
            if note:
                notes.remove(note)
            raise

    def listen(self, transcript: PresetTranscript) -> None:
        """To be called after each line of the program's output."""
        self._answered = transcript.answered
        known, name = self._attempt.conversation, transcript.conversation
        if known and name and name != known.id:
            self._attempt.conversation = replace(known, id=name)
            self._report()

    def _resume(self, site: Site, run_program: RunProgram) -> AnyCause | None:
        if not (newest := self._conversations.newest(self._earlier)):
            raise _NotResumed("none is kept from an earlier attempt")
        earlier, folder = newest
        was, agent = earlier.conversation, self._task.agent
        if not was or not agent or (was.preset, was.model) != (agent.preset, agent.model):
            raise _NotResumed(f"attempt {earlier.number} had another agent or model")
        prompt = site.prompt_file.read_bytes()
        if was.root != str(site.root):
            moved = _MOVED.format(new=site.root, old=was.root)
            site.prompt_file.write_bytes(prompt + moved.encode(errors="backslashreplace"))
        try:
            site = replace(site, conversation=KeptConversation(was.id, folder))
            failure = self._take_turn(site, run_program, earlier.number)
        except OSError as error:
            if self._answered:
                raise
            failure = ChildFailed(str(error))
        if isinstance(failure, ChildFailed) and not self._answered:  # the history may be what was refused
            site.prompt_file.write_bytes(prompt)
            raise _NotResumed(not_resumed(earlier.number, failure.reason or "it failed"))
        return failure

    def _take_turn(self, site: Site, run_program: RunProgram, resumed: int | None) -> AnyCause | None:
        attempt, agent = self._attempt, self._task.agent
        remove_tree(site.scratch)
        site.scratch.mkdir()
        if not (site.conversation and agent and agent.preset):
            return run_program(site)
        self._conversations.open(attempt)
        name, root = site.conversation.id, str(site.root)
        attempt.conversation = ConversationRecord(agent.preset, agent.model, name, root, resumed)
        self._report()
        try:
            return run_program(site)
        finally:
            try:
                self._conversations.put_away(
                    attempt, keep=self._answered and (self._task.continues or resumed is not None)
                )
            except OSError as error:
                attempt.notes.append(f"its conversation may still be among your own: {error}")
