import os

import pytest

from supervisor.audit.audit import AuditRequest, audit
from supervisor.git.repository import Repository

OWNERSHIP = """
    owners:
      api: {paths: [api]}
      core: {paths: [core]}
    reserved: [package.json]
    discard: [deps.lock]
"""


@pytest.fixture
def box(sandbox):
    """Two owners, committed on main."""
    files = {name: f"{name}\n" * 20 for name in ("api/a", "api/b", "core/a", "core/b")}
    sandbox.commit({"ownership.yaml": OWNERSHIP, "package.json": "{}", ".gitignore": "*.log\n", **files})
    return sandbox


@pytest.fixture
def strays(sandbox, monkeypatch):
    """Audits in this process, and gives the violations as sorted 'change path' lines."""
    for name in list(os.environ):
        if name.startswith(("GIT_", "XDG_")):
            monkeypatch.delenv(name)
    for name, value in sandbox.env.items():
        monkeypatch.setenv(name, value)

    def run(cwd=sandbox.repo, **request):
        findings = audit(Repository.find(cwd), AuditRequest(**request)).judgement.findings
        return sorted(f"{violation.change} {violation.path}" for violation, _ in findings)

    return run
