"""What the history adds to a plan. git reads it while the manifests are parsed."""

from concurrent.futures import ThreadPoolExecutor

from boundary.backtest import Backtest, backtest
from boundary.graph import Graph
from boundary.history import PastChange
from boundary.ownership import Ownership
from boundary.patterns import Pattern, PatternSet
from boundary.rootfiles import lock_files
from supervisor.git.command import Git
from supervisor.git.recent import recent_changes
from supervisor.planning.lines import LineReader


class Past:
    """The recent changes of a repository. It must be closed."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._pool = ThreadPoolExecutor(1)
        self._changes = self._pool.submit(recent_changes, git)
        self._lines: LineReader | None = None

    def changes(self) -> list[PastChange]:
        return self._changes.result()

    def prepare_backtest(self, graph: Graph) -> None:
        discard = PatternSet(map(Pattern.for_path, lock_files(graph)))
        self._lines = LineReader(self._git, self._changes, discard, self._pool)

    def backtest(self, ownership: Ownership) -> Backtest | None:
        return backtest(self.changes(), *self._lines.result(), ownership) if self._lines else None

    def close(self) -> None:
        if self._lines:
            self._lines.stop()
        self._pool.shutdown()
