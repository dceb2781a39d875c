import os
import shutil

import pytest

from tests.audit.conftest import box  # noqa: F401
from tests.harness import PROJECT


@pytest.fixture
def release(sandbox):
    """A repository of the project as it is on disk, since installing writes beside the source."""
    folder = sandbox.outside / "release"
    for name in ("boundary", "supervisor"):
        shutil.copytree(PROJECT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "action.yml", ".pre-commit-hooks.yaml"):
        shutil.copy(PROJECT / name, folder)
    sandbox.sh('cd "$OUT/release"; git init -q; git add -A; git commit -qm release')
    return folder


@pytest.fixture
def installing(sandbox):
    """The sealed environment, plus the variables that pip needs to reach its registry."""
    wanted = ("PIP_", "SSL_CERT_", "REQUESTS_CA_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
    return sandbox.env | {name: text for name, text in os.environ.items() if name.upper().startswith(wanted)}
