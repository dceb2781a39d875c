"""`plan --codeowners`, from the first write to a changed CODEOWNERS."""

import pytest

FILES = {
    "package.json": '{"private": true, "workspaces": ["packages/*"]}',
    "packages/api/package.json": '{"name": "api", "dependencies": {"core": "*"}}',
    "packages/core/package.json": '{"name": "core", "version": "1.0.0"}',
    "docs/guide.md": "",
    "tools/release.sh": "",
}
RULES = "* @acme/platform\n/packages/api/ @acme/api\n"


def test_writing_the_file_is_no_drift(sandbox):
    sandbox.commit(FILES | {"CODEOWNERS": RULES + "/* @acme/release"})
    assert "CODEOWNERS:3: no pattern" in sandbox.supervise("plan", "--codeowners", "--write").err
    sandbox.supervise("plan", "--codeowners", "--check")


def test_owners_follow_codeowners(sandbox):
    def plan(*flags, expect=0):
        return sandbox.supervise("plan", "--codeowners", *flags, expect=expect)

    sandbox.commit(FILES)
    assert "leave out --codeowners" in plan(expect=2).err
    sandbox.commit({".github/CODEOWNERS": RULES})
    assert plan("--write", "--json").json["owners"] == {
        "api": {"paths": ["packages/api"], "depends_on": ["platform"], "codeowners": ["@acme/api"]},
        "platform": {"paths": ["."], "depends_on": [], "codeowners": ["@acme/platform"]},
    }
    assert "add --codeowners" in sandbox.supervise("plan", "--write", expect=2).err

    renamed = sandbox.read("ownership.yaml").replace("  api:", "  backend:")
    sandbox.write(
        {"ownership.yaml": renamed, ".github/CODEOWNERS": RULES + "/tools @acme/api\n*.md @acme/docs"}
    )
    assert "tools is a new path of backend" in plan("--check", expect=1).out
    assert "n0 --> n2" in plan("--write", "--graph", "mermaid").out
    plan("--check")

    sandbox.write({".github/CODEOWNERS": RULES + "*.md @acme/docs\n/tools/ @acme/docs"})
    assert "to @acme/docs, but here the owner is backend" in plan("--check", expect=1).out


def test_owners_follow_gitlabs_sections(sandbox):
    def plan(*flags, expect=0):
        return sandbox.supervise("plan", "--codeowners", *flags, expect=expect)

    rules = "[Code] @acme/dev/core\n/packages/\n/packages/api/ @acme/api\n"
    sandbox.commit(FILES | {"packages/api/README.md": "", "CODEOWNERS": rules})
    assert "by GitLab's rules, as line 1 starts a section" in plan("--write").out
    plan("--check")

    sandbox.write({"CODEOWNERS": rules + "[Prose] @acme/docs\n*.md\n"})
    assert "api+docs" in plan("--check", expect=1).out
    plan("--write")
    plan("--check")
    assert plan("--json").json["owners"]["api+docs"]["codeowners"] == ["@acme/api", "@acme/docs"]


def team_dependencies(sandbox):
    owners = sandbox.supervise("plan", "--codeowners", "--json").json["owners"]
    return {name: owner["depends_on"] for name, owner in owners.items() if owner["depends_on"]}


@pytest.mark.parametrize(
    "links",
    [
        "ln -s ../design/logo.svg site/logo.svg",
        "ln -s ../design site/all",
        "ln -s design assets; ln -s ../assets/logo.svg site/logo.svg",
        "ln -s ../design/logo.svg site/x; git add -A; git commit -qm x; git sparse-checkout set design",
    ],
)
def test_a_link_joins_teams_that_hold_no_code(sandbox, links):
    rules = "/design/* @acme/design\n/site/ @acme/site\n"
    sandbox.commit({"design/logo.svg": "", "site/index.md": "", "CODEOWNERS": rules})
    sandbox.sh(links)
    assert team_dependencies(sandbox) == {"site": ["design"]}


def test_using_a_reserved_file_joins_no_teams(sandbox):
    sandbox.write(FILES | {"tsconfig.json": "{}", "CODEOWNERS": "* @acme/top\n/packages/ @acme/code\n"})
    sandbox.sh("ln -s ../../tsconfig.json packages/core/; ln -s packages/api/package.json .editorconfig")
    assert team_dependencies(sandbox) == {}


@pytest.mark.parametrize("folder", ["shared", "tools"])
def test_imports_join_the_teams_of_a_folder_without_a_manifest(sandbox, folder):
    rules = f"/packages/ @acme/code\n/{folder}/x.js @acme/used\n/{folder}/y.js @acme/user\n"
    code = {
        "packages/api/i.js": f"import '../../{folder}/x.js'",
        f"{folder}/x.js": "",
        f"{folder}/y.js": "import '../packages/api/i.js'",
    }
    sandbox.commit(FILES | code | {"CODEOWNERS": rules})
    uses = team_dependencies(sandbox)
    assert "used" in uses["code"] and uses["user"] == ["code"]
    sandbox.supervise("plan", "--codeowners", "--write")
    sandbox.supervise("plan", "--codeowners", "--check")
