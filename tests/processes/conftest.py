import pytest

from supervisor.processes.confinement import Bind, Confinement
from supervisor.processes.system import PORTABLE
from tests.harness import IS_PORTABLE
from tests.processes.bench import Bench


@pytest.fixture
def bench(tmp_path):
    made = Bench(tmp_path)
    yield made
    made.launcher.close()


@pytest.fixture(params=["namespace", "subreaper", "portable"])
def each(request, bench, monkeypatch):
    """The bench under each way of keeping track of a command's processes."""
    if request.param == "portable":
        monkeypatch.setenv(PORTABLE, "1")
    elif IS_PORTABLE:
        pytest.skip(f"{PORTABLE} is set")
    elif request.param == "namespace":
        bench.need_namespaces()
        bench.confinement = Confinement([Bind(bench.folder, bench.folder, writable=True)])
    return bench
