import tempfile
from pathlib import Path

import pytest

from supervisor.workspaces.files import remove_tree
from tests.toolchains.checkout import WORKSPACES, Checkout
from tests.toolchains.install import LINKS
from tests.toolchains.registry import Registry


@pytest.fixture(scope="session")
def registry():
    assert LINKS.is_dir(), "the toolchains are not installed; `make test-toolchains` does that"
    registry = Registry()
    yield registry
    registry.close()


@pytest.fixture
def checkout(registry):
    """Not under pytest's own folder, which another user may not enter."""
    folder = Path(tempfile.mkdtemp(prefix="toolchain-")).resolve()
    checkout = Checkout(folder, registry)
    yield checkout
    checkout.close()
    remove_tree(folder)


@pytest.fixture(params=WORKSPACES)
def isolation(request):
    """Where overlays cannot work, the run is refused and the test fails."""
    return request.param
