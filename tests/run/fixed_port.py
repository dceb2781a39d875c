"""A check that would pass on broken work, if it ran beside its run on other work."""

import sys

from tests.run.project import EDIT_A, EDIT_B, EDITED, await_signal, signal, task


def run_with_a_fixed_port(project):
    # The run on a and b finds the server of the run on a alone, and takes its word.
    script = """
        import os, socket, sys, time
        def wait_for(name):
            while not os.path.exists(f"{os.environ['OUT']}/{name}"): time.sleep(0.02)
        if sys.argv[1:] != ["a"]:
            is_served = socket.socket().connect_ex(("127.0.0.1", 18731)) == 0
            sys.exit(sys.argv[1:] == ["ab"] and not is_served)
        wait_for("ab")
        with socket.create_server(("127.0.0.1", 18731)):
            open(os.environ["OUT"] + "/serving", "w")
            time.sleep(1)
    """
    check = f"""{signal(EDITED)}; test "{EDITED}" != ab || {{ {await_signal("serving")}; }}"""
    project.configure({"check.py": script}, check=f"{check}; {sys.executable} check.py {EDITED}")
    outcome = project.run(task("a", EDIT_A), task("b", await_signal("a"), EDIT_B), expect=1)
    assert outcome.states == {"a": "landed", "b": "check_failed"} and "port 18731 opened" in outcome.text
