"""What is heard of changes to the files that overlay keeps."""

import pytest

from supervisor.processes.file_events import FileEvents
from tests.harness import IS_PORTABLE, PORTABLE


@pytest.mark.parametrize(
    "damage", ["echo >> d/f", "chmod +x d/f", "touch d/new", "rm d/f", "mv d/f f", "mv d e", "rm -r d"]
)
def test_each_kind_of_damage_is_heard_and_reading_is_not(sandbox, damage):
    if IS_PORTABLE:
        pytest.skip(f"there is no overlay, since {PORTABLE} is set")
    sandbox.write({"d/f": "text"})
    events = FileEvents(sandbox.repo)
    events.watch(["", "d"])
    sandbox.sh("cat d/f; ls d")
    assert not events.take()
    sandbox.sh(damage)
    assert {path.partition("/")[0] for path in events.take()} >= {"d"}
    events.close()
