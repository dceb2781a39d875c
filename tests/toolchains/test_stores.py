"""Stores that the checkout shares with every workspace."""

import pytest

from tests.toolchains.checkout import PLAIN_COPY, WORKSPACES
from tests.toolchains.samples import node, uv

EVERYWHERE = [*WORKSPACES, PLAIN_COPY]
REINSTALL = "rm -rf node_modules packages/*/node_modules; {} install"
DEBUG_TINY = """cd packages/app; echo '// debug' >> "$(node -p 'require.resolve("tiny")')"; touch done"""
LINKERS = {
    "pnpm10": ("pnpm10", {}),
    "pnpm": ("pnpm", {}),
    "bun": ("bun", {}),
    "yarn-hardlinks": ("yarn4", {".yarnrc.yml": "nodeLinker: node-modules\nnmMode: hardlinks-global\n"}),
    "yarn-pnpm-linker": ("yarn4", {".yarnrc.yml": "nodeLinker: pnpm\n"}),
}


@pytest.mark.parametrize("isolation", EVERYWHERE)
@pytest.mark.parametrize("linker", [*LINKERS, "uv"])
def test_editing_a_reinstalled_dependency_leaves_the_users_alone(checkout, linker, isolation):
    if linker == "uv":
        uv(checkout)
        debug = "echo '# debug' | tee -a .venv/lib/*/site-packages/tiny.py; touch packages/app/done"
        script = f"rm -rf .venv; uv sync --all-packages; {debug}"
    else:
        manager, files = LINKERS[linker]
        node(checkout, manager, files)
        script = f"{REINSTALL.format(manager.rstrip('0123456789'))}; {DEBUG_TINY}"
    checkout.configure()
    before = checkout.installed()
    linked = [path for path in before if "tiny" in path and (checkout.repo / path).lstat().st_nlink > 1]
    assert any((checkout.repo / path).is_file() for path in linked), "the checkout has no hard link to lose"
    checkout.lands(isolation, "all", script)
    assert checkout.installed() == before


@pytest.mark.parametrize("manager", ["pnpm10", "pnpm"])
@pytest.mark.parametrize("place", ["default", "configured", "flag"])
def test_pnpm_stays_with_the_users_store(checkout, manager, place, isolation):
    """The project is not at the root. It is installed only where nothing else would tell of the store."""
    node(checkout, manager, folder="web", install=False)
    store = checkout.outside / "my store"
    if place == "configured":
        checkout.sh(f"pnpm config set --global store-dir '{store}'")
    flag = f"--store-dir '{store}'" if place == "flag" else ""
    expected = checkout.sh(f"cd web; pnpm store path {flag}")
    checkout.sh(f"cd web; pnpm install {flag or '--lockfile-only'}")
    checkout.configure(setup="cd web && pnpm install")
    checkout.lands(isolation, "all", "cd web/packages/app; pnpm add extra; pnpm store path > store")
    assert checkout.read("web/packages/app/store").strip() == expected


def test_plug_and_play_finds_the_global_cache_without_setup(checkout, isolation):
    node(checkout, "yarn4")
    assert '"packageLocation": "../' in checkout.read(".pnp.cjs")
    checkout.configure()
    checkout.lands(isolation, "all", "cd packages/app; yarn run test; touch done")
