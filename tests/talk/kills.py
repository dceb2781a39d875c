"""One conversation, whose supervisor is killed at some write to the journal."""

from pathlib import Path

from tests.harness import wait_until
from tests.run.project import EDIT_B, signal
from tests.talk.conversation import told

#: The conversation makes at least so many.
WRITES = 24


def converse(talk, fatal, when):
    """Each accepted command must have taken effect once."""
    talk.env |= {
        "PYTHONPATH": str(Path(__file__).with_name("killer")),
        "KILL_AT": str(fatal),
        "KILL_WHEN": when,
    }
    revivals = []

    def revive():
        """As a user does who is told that the run was killed."""
        if not talk.supervisor() and talk.status().json["state"] == "interrupted":
            revivals.append(talk.start("run", "--resume"))
            wait_until(lambda: talk.status().json["state"] != "interrupted")

    def once(condition):
        wait_until(lambda: revive() or condition())

    def accepted(*words):
        once(lambda: talk.supervise(*words, expect=None).status == 0)

    talk.add("a", f"{told('Steered')} || sleep 600", "echo edit > pkg/a/new")
    accepted("send", "a", "Steered")
    talk.add("b", f"if {told('Retried')}; then {EDIT_B}; else {signal('b')}; sleep 600; fi")
    once((talk.outside / "b").exists)
    accepted("stop", "b")
    once(lambda: talk.record("b").state != "running")
    stopped_at = len(talk.record("b").attempts)
    talk.add("c", f"if {told('Answered')}; then echo edit > pkg/c/new; else supervise ask Well; fi")
    once(lambda: talk.record("c").question)
    accepted("send", "c", "Answered")
    once(lambda: talk.record("c").state == "landed")
    assert (talk.record("b").state, len(talk.record("b").attempts)) == ("cancelled", stopped_at)
    accepted("retry", "b", "-m", "Retried", "--fresh")
    once(lambda: not talk.supervisor() and talk.status().json["state"] == "finished")
    for revival in revivals:
        talk.finish(revival, None)
    assert (talk.outside / "writes").stat().st_size >= min(fatal, WRITES), "it was never killed"
    assert sorted(talk.landed_tasks()) == ["a", "b", "c"] and talk.read("pkg/b/b.txt") == "b\nedit\n"
    assert [[it.text for it in talk.record(name).messages] for name in "abc"] == [
        ["Steered"],
        ["Retried"],
        ["Answered"],
    ]
    wait_until(lambda: not talk.survivors())
