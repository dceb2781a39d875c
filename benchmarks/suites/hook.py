"""`supervise hook claude` beside a bare start of the same Python.

Both run in a virtual environment without an editable install, whose import hook would slow the peer and
flatter the ratio. Each figure is the median of 15 turns, with 50 owners. The first write and the denied one
also ask git whether the path is ignored. The one call after an edit to `ownership.yaml` parses it again, and
is not measured.
"""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, Row, Sample, require, side_by_side, within

OWNERS = 50
#: Prints where a Python finds `supervisor`, and where its dependencies.
_PLACES = """
import os, supervisor, sysconfig
print(os.path.dirname(supervisor.__path__[0]), sysconfig.get_path("purelib"), sep="\\n")
"""


def _plain_python(bench: Bench) -> Path:
    """An editable install slows every start of its Python, which would flatter the ratio."""
    folder = bench.folder / "venv"
    bench.time([sys.executable, "-m", "venv", "--without-pip", folder], bench.folder)
    packages = next(folder.glob("lib/*/site-packages"))
    places = bench.time([bench.supervise.with_name("python"), "-c", _PLACES], bench.folder).out
    (packages / "project.pth").write_text(places)
    return folder / "bin/python"


def measure(bench: Bench) -> Iterator[Row]:
    python, root = _plain_python(bench), bench.folder / "repo"
    bench.git(bench.folder, "init", "-q", root)
    owners = "".join(f"  p{n}:\n    paths: [packages/p{n}]\n" for n in range(OWNERS))
    (root / "ownership.yaml").write_text(f"owners:\n{owners}")

    def call(agent: str, tool: str, given: dict[str, str], denied: bool, name: str = "PreToolUse") -> Sample:
        event = {"hook_event_name": name, "agent_id": agent, "tool_name": tool, "tool_input": given}
        sample = bench.time([python, bench.supervise, "hook", "claude"], root, json.dumps(event).encode())
        require(("owned by" in sample.out) if denied else not sample.out, f"the hook said {sample.out!r}")
        return sample

    def first_write() -> Sample:
        call("a", "", {}, False, "SubagentStop")
        return call("a", "Write", own, False)

    own, other = {"file_path": "packages/p0/a"}, {"file_path": "packages/p1/a"}
    cases = {
        "Any call of the main conversation": partial(call, "", "Write", own, False),
        "A sub-agent's first write": first_write,
        "Its later writes": partial(call, "a", "Write", own, False),
        "A denied write": partial(call, "a", "Write", other, True),
        "Its shell command": partial(call, "a", "Bash", {"command": "git diff | head && make test"}, False),
    }
    bare, *samples = side_by_side(
        partial(bench.time, [python, "-c", "pass"], root), *cases.values(), rounds=15
    )
    for work, sample in zip(cases, samples, strict=True):
        yield within(work, sample, bare, at_most=5)
