"""Maven and Composer confirm the graphs of their fixtures, and run what is proposed for them."""

import json
import re
import shutil

from tests.boundary.test_manifests import fixture_files
from tests.boundary.trees import graph_of
from tests.harness import FIXTURES

NO_PACKAGIST = {"packagist.org": False}


def copy_fixture(checkout, kind):
    shutil.copytree(FIXTURES / "manifests" / kind, checkout.repo, dirs_exist_ok=True)
    checkout.commit()
    return graph_of(fixture_files(kind))


def registry_of(versions):
    packages = [{"name": name, "version": version, "type": "metapackage"} for name, version in versions]
    return {"type": "package", "package": packages}


def test_maven_builds_first_what_the_plan_says(checkout):
    graph = copy_fixture(checkout, "maven")
    artifact = {package.path: package.name.partition(":")[2] for package in graph.packages}
    checkout.env["MAVEN_OPTS"] = f"-Duser.home={checkout.home} -XX:TieredStopAtLevel=1"
    for module in ("bench", "legacy", "services/cart", "kit"):
        needed = [module]
        for directory in needed:
            needed += [edge.target for edge in graph.edges if edge.source == directory]
        log = checkout.sh(f"mvn --batch-mode --offline -P all -pl :{artifact[module]} -am validate")
        built = set(re.findall(r"< test\.shop:(\S+) >", log))
        assert built - {"shop", "services"} == {
            artifact[directory] for directory in needed
        }  # less the reserved


def test_composer_takes_by_path_what_the_plan_says(checkout):
    graph = copy_fixture(checkout, "composer-paths")
    manifest = json.loads(checkout.read("composer.json"))
    others = [("shop/old", "1.0.0"), ("other/clock", "3.0.0"), ("shop/money", "2.9.0")]
    manifest["repositories"] |= {"others": registry_of(others), **NO_PACKAGIST}
    checkout.write({"composer.json": manifest})
    checkout.sh("composer update --no-interaction --no-install --no-audit")
    lock = json.loads(checkout.read("composer.lock"))
    local = {it["dist"]["url"]: it for it in lock["packages"] + lock["packages-dev"] if "dist" in it}
    at = {name: path for path, it in local.items() for name in (it["name"], *it.get("provide", ()))}
    wanted = {path: it.get("require", {}) for path, it in local.items()}
    wanted[""] = manifest["require"] | manifest["require-dev"]
    resolved = {(path, at[name]) for path, names in wanted.items() for name in names if name in at}
    assert resolved == {(edge.source, edge.target) for edge in graph.edges}


def test_composers_commands(checkout, isolation):
    def root(*versions):
        return {
            "repositories": [{"type": "path", "url": "packages/*"}, registry_of(versions), NO_PACKAGIST],
            "require": {"x/lib": "*", "other/tiny": "^1.0"},
            "scripts": {"test": "@php test.php"},
        }

    lib = {"name": "x/lib", "version": "1.0.0", "autoload": {"files": ["lib.php"]}}
    files = {
        ".gitignore": "vendor\n",
        "composer.json": root(("other/tiny", "1.0.0")),
        "test.php": "<?php require 'vendor/autoload.php'; exit(status());",
        "packages/lib/composer.json": lib,
        "packages/lib/lib.php": "<?php function status() { return 0; }",
    }
    checkout.write(files)
    checkout.sh("composer install --no-interaction")
    checkout.write(
        {"composer.json": root(("other/tiny", "1.0.0"), ("other/tiny", "1.1.0"), ("other/new", "1.0.0"))}
    )
    checkout.propose()
    before = checkout.installed()

    added = json.dumps(lib | {"require": {"other/new": "^1.0"}})
    checkout.lands(isolation, "lib", f"echo '{added}' > packages/lib/composer.json")
    locked = {it["name"]: it["version"] for it in json.loads(checkout.read("composer.lock"))["packages"]}
    assert locked == {"x/lib": "1.0.0", "other/new": "1.0.0", "other/tiny": "1.0.0"}
    outcome = checkout.run(isolation, breaks=("lib", "sed -i s/0/1/ packages/lib/lib.php"))
    assert outcome.states == {"breaks": "check_failed"}, outcome.text
    assert checkout.installed() == before
