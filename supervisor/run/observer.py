"""Who is told of a run as it happens."""

from supervisor.journal.records import CheckRecord, RunRecord, TaskRecord


class Observer:
    """This one shows nothing. It is called from one thread."""

    def began(self, run: RunRecord, tasks: list[TaskRecord]) -> None:
        """These records go on changing in place."""

    def added(self, tasks: list[TaskRecord]) -> None:
        """So do these."""

    def changed(self, task: TaskRecord) -> None:
        pass

    def checking(self, what: str, log: str) -> None:
        """Several checks may run at once. Each has its own `log`."""

    def checked(self, what: str, check: CheckRecord) -> None:
        pass

    def noted(self, note: str) -> None:
        pass
