"""The guide's commands, as written. tests/release/test_readme.py adds the README and the real install."""

import pytest

from tests.harness import PROJECT
from tests.manual.pages import GUIDE
from tests.manual.reader import INSTALL, Reader


@pytest.mark.slow
def test_the_guide_works_from_its_first_page_to_its_last(sandbox):
    reader = Reader(sandbox, PROJECT)
    for page in GUIDE:
        reader.follow(page.read_text().replace(f"{INSTALL}\n", ""))
    assert sandbox.git("log", "-1", "--format=%s", "main") == "Tidy up"


@pytest.mark.parametrize(
    ("language", "block", "holds"),
    [
        ("sh", "cd ..\ntest -d repo", True),
        ("sh", "git no-such-command", False),
        ("console", "$ echo took 1.5s at 0123abcd; echo more\ntook 2m3s at fedc3210\n...", True),
        ("console", "$ echo one\ntwo", False),
        ("console", "$ echo one; echo two\none", False),
        ("console", "$ echo one; echo two\n...\ntwo\n...\none", False),
        ("console", "$ echo one; false\none", False),
        ("console", "$ echo ✗; false\n✗", True),
        ("console", "$ echo ✗\n✗", False),
    ],
)
def test_the_reader_notices_what_is_not_as_shown(sandbox, language, block, holds):
    reader, page = Reader(sandbox, sandbox.repo), f"```{language}\n{block}\n```\n"
    if holds:
        reader.follow(page)
    else:
        with pytest.raises(AssertionError):
            reader.follow(page)
