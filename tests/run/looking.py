"""What a second terminal sees of a project's runs."""

from tests.harness import wait_until
from tests.run.project import Outcome


def report(project, *run):
    """Of the newest run, unless one is named."""
    return Outcome(project.supervise("report", *run, "--json"))


def queue(project):
    return sorted(each["id"] for each in project.supervise("review", "list", "--json").json["tasks"])


def await_states(project, process, **states):
    """Waits until the live run in `process` has these tasks in these states. Returns its status."""
    seen = []

    def reached():
        assert process.poll() is None, project.finish(process, None).text
        seen.append(Outcome(project.supervise("status", "--json")))
        return states.items() <= seen[-1].states.items()

    wait_until(reached)
    return seen[-1]
