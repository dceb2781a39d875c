import pytest

from tests.workspaces.rig import Rig


@pytest.fixture(params=["copy", "overlay"])
def rig(request, sandbox, monkeypatch):
    rig = Rig(sandbox, request.param, monkeypatch)
    yield rig
    rig.close()
