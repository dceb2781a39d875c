import re
import subprocess
import sys
import tarfile
import zipfile


def test_the_build_warns_of_nothing(release):
    assert not re.findall(r"(?im)^.*(?:warning:|deprecat).*$", release.log)


def test_the_wheel_holds_the_two_packages_whole_and_nothing_else(release):
    with zipfile.ZipFile(release.wheel) as wheel:
        names = set(wheel.namelist())
    about = {name.partition("/")[2] for name in names if ".dist-info/" in name}
    source = (path for name in ("boundary", "supervisor") for path in (release.source / name).rglob("*"))
    assert {name for name in names if ".dist-info/" not in name} == {
        str(path.relative_to(release.source)) for path in source if path.is_file()
    }
    assert "licenses/LICENSE" in about


def test_the_sdist_holds_the_manual_and_the_schemas(release):
    with tarfile.open(release.sdist) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert {"LICENSE", "README.md", "docs/reference/commands.md", "schemas/tasks.json"} <= names


def test_no_module_takes_a_name_from_supervisord(release, tmp_path):
    argv = [sys.executable, "-I", "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps"]
    subprocess.run([*argv, "--target", tmp_path, "supervisor"], check=True)
    ours, theirs = ({path.stem for path in root.glob("supervisor/*")} for root in (release.source, tmp_path))
    assert ours & theirs == {"__init__"}
