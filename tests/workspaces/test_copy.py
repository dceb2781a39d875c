"""What only a copy has to do: keep commands away from the checkout that it was copied from."""

import os
import subprocess
import sys

import pytest

from supervisor.errors import SuperviseError
from supervisor.processes.launcher import Launcher
from supervisor.workspaces.choose import open_workspaces, workspaces_dir
from tests.workspaces.rig import Rig, kinds

EDIT_AND_IMPORT = "echo 'print(\"edited\")' > src/lib.py; cd /; "


@pytest.fixture
def rig(sandbox, monkeypatch):
    rig = Rig(sandbox, "copy", monkeypatch)
    sandbox.commit({"src/lib.py": "print('original')\n"})
    yield rig
    rig.close()


def activate(folder, monkeypatch):
    """Returns the new environment's site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    monkeypatch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
    return next(folder.glob("lib/*/site-packages"))


def test_an_environment_in_the_checkout_imports_the_workspace(rig, monkeypatch):
    (activate(rig.root / ".venv", monkeypatch) / "lib.pth").write_text(f"{rig.root}/src\n")
    rig.box.write({".venv/bin/tool": f"#!{rig.root}/.venv/bin/python\nimport lib\n"})
    (rig.root / ".venv/bin/tool").chmod(0o755)
    assert rig.see(EDIT_AND_IMPORT + "tool") == "edited\n"


@pytest.mark.parametrize(
    "name, text",
    [("lib.pth", "{}/src\n"), ("__editable___lib_finder.py", "MAPPING: dict = {{'lib': '{}/src/lib'}}\n")],
)
def test_an_environment_elsewhere_imports_the_workspace(rig, monkeypatch, name, text):
    (activate(rig.box.outside / "env", monkeypatch) / name).write_text(text.format(rig.root))
    assert rig.see(EDIT_AND_IMPORT + "python -c 'import lib'") == "edited\n"


def test_an_import_hook_that_cannot_be_redirected_is_refused(rig, monkeypatch):
    site = activate(rig.box.outside / "env", monkeypatch)
    (site / "_lib_editable_loader.py").write_text(f"install('{rig.root}/src')\n")
    with pytest.raises(SuperviseError, match=r"_lib_editable_loader\.py makes Python import from"):
        rig.open()


def test_links_lead_where_they_did_but_never_into_the_checkout(rig):
    rig.box.sh(
        "ln -s $PWD/a tracked; git add tracked; git commit -qm link; echo out > $OUT/file\n"
        "cd node_modules; ln -s $OLDPWD/a absolute; ln -s ../a relative; ln -s ../../outside/file out"
    )
    changes = rig.task("echo x > a/one.txt; cat tracked/one.txt node_modules/*/one.txt node_modules/out")
    assert (rig.output.split(), kinds(changes)) == (["x", "x", "x", "out"], {"a/one.txt": "modified"})


def test_a_copy_is_used_again_and_mended_if_it_was_damaged(rig):
    where = rig.see("pwd; ls -i b/three.txt node_modules/dep/index.js")
    rig.open()
    assert rig.see("pwd; ls -i b/three.txt node_modules/dep/index.js") == where
    rig.close()
    next(workspaces_dir(rig.repo).glob("copy/*/files.survey")).write_text("torn")
    assert rig.see("cat a/.env") == "SECRET=1\n"


def test_without_the_kernels_help_escapes_are_reported_and_kept(rig, monkeypatch):
    monkeypatch.setattr(Launcher, "protection", lambda *_: None)
    rig.open()
    rig.box.commit({"landed/x": "x\n"}, "Land\n\nSupervise-Run: 1")
    rig.task(f"echo x > {rig.root}/b/three.txt")
    (warning,) = rig.close()
    assert "during the run: b/three.txt." in warning
    assert rig.box.read("b/three.txt") == "x\n"


def test_auto_says_why_it_took_a_copy_and_an_impossible_overlay_is_refused(rig, monkeypatch):
    monkeypatch.setenv("SUPERVISE_NO_NAMESPACES", "1")
    rig.spaces, why = open_workspaces(rig.repo, "auto", None)
    assert (rig.spaces.name, "SUPERVISE_NO_NAMESPACES" in why) == ("copy", True)
    with pytest.raises(SuperviseError, match="cannot work here"):
        open_workspaces(rig.repo, "overlay", None)


def test_workspaces_are_private_and_never_inside_the_checkout(rig, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(rig.root / "cache"))
    folder = workspaces_dir(rig.repo)
    assert (folder.is_relative_to(rig.root), folder.stat().st_mode & 0o777) == (False, 0o700)
