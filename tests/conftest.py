import os
import signal

import pytest

from tests.harness import IS_PORTABLE, PORTABLE, Sandbox

IS_CI = os.environ.get("CI") == "true"
#: What CI cannot install or choose. Any other reason to skip fails there.
EXCUSES = (
    "only root can",
    "this kernel has no Landlock",
    "macOS refuses",
    *([PORTABLE] if IS_PORTABLE else []),
)


@pytest.fixture
def sandbox(tmp_path):
    """A sealed environment with an empty repository."""
    box = Sandbox(tmp_path)
    yield box
    box.close()


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left to `make test-slow`, so that `make test` stays short")
    config.addinivalue_line("markers", "exhaustive: more cases of a test than CI has time for")
    # `nohup` and `&` leave these ignored, which every program of a test would inherit. A handler is not.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def _forbid_skipping(report):
    if IS_CI and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not any(excuse in reason for excuse in EXCUSES):
            report.outcome, report.longrepr = "failed", f"CI must run this test. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _forbid_skipping((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _forbid_skipping((yield))
