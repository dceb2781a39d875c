import pytest

from tests.cluster.machines import Cluster
from tests.run.project import Project


def _new_cluster(folder, **options):
    try:
        return Cluster(folder, **options)
    except OSError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def _lasting_cluster(tmp_path_factory):
    cluster = _new_cluster(tmp_path_factory.mktemp("cluster"))
    cluster.add("one")
    cluster.add("two")
    yield cluster
    cluster.close()


@pytest.fixture
def cluster(_lasting_cluster):
    """With TLS, and the workers `one` and `two`, of one slot each. A test may kill them or cut them off."""
    _lasting_cluster.start()
    yield _lasting_cluster
    for name in _lasting_cluster.workers.keys() - {"one", "two"}:
        _lasting_cluster.remove(name)
    for worker in _lasting_cluster.workers.values():
        assert "a bug in supervise" not in (log := worker.log.read_text()), log


@pytest.fixture
def plain_cluster(tmp_path):
    """Without TLS. It has no worker, and is not started."""
    (folder := tmp_path / "cluster").mkdir()
    cluster = _new_cluster(folder, tls=False)
    yield cluster
    cluster.close()


class ProjectOnCluster(Project):
    def __init__(self, sandbox, cluster):
        super().__init__(sandbox, "auto")
        self.address, sandbox.prefix = cluster.address, cluster.hub.prefix
        sandbox.env |= cluster.variables

    def set_tasks(self, *tasks, cluster=None, **keys):
        cluster = {"variables": ["OUT"], **(cluster or {})}
        super().set_tasks(*tasks, **{"workers": self.address, "cluster": cluster, **keys})


@pytest.fixture
def project(sandbox, cluster):
    return ProjectOnCluster(sandbox, cluster)


@pytest.fixture
def plain_project(sandbox, plain_cluster):
    return ProjectOnCluster(sandbox, plain_cluster)
