"""Installs the pinned package managers and build tools under .tools/, for the tests beside this file."""

import os
import shutil
import subprocess
import sys

from tests.agents.install import TOOLS, native_suffix, npm_install, pip_install

#: A folder of links for each of `VARIANTS`, and `common` for the programs that have one version.
LINKS = TOOLS / "toolchains"
VARIANTS = {"pnpm10": "10.34.10", "pnpm": "12.30.1", "yarn1": "1.22.22", "yarn3": "3.8.7", "yarn4": "4.18.1"}
NPM_VERSION = "12.2.3"
BUN_VERSION = "1.5.0"
TURBO_VERSION = "2.11.14"
PDM_VERSION = "2.29.4"
DOTNET_VERSION = "10.0.100"
#: Hooks can be defined in the config since 2.54.
GIT_VERSION = "2.56.0"
_FROM_PYPI = {"uv": "0.13.15", "poetry": "2.5.3", "pipenv": "2026.14.2", "hatch": "1.18.2"}
_FROM_CONDA = {
    ("nodejs", "24.16.0"): ["node"],
    ("rust", "1.96.0"): ["cargo", "rustc", "rustdoc"],
    ("go-nocgo", "1.26.3"): ["go"],
    ("gradle", "9.3.1"): ["gradle", "java"],
    ("mise", "2026.4.3"): ["mise"],
    ("direnv", "2.37.1"): ["direnv"],
}
#: Programs that come from Debian, and their packages. Rust links with the first.
_FROM_DEBIAN = {"cc": "gcc libc6-dev", "git-crypt": "git-crypt", "mvn": "maven", "composer": "composer"}


def conda_install(package, version):
    """The bin folder of an environment of its own."""
    prefix = TOOLS / f"{package}-{version}"
    if not (prefix / ".ready").exists():
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if not conda:
            sys.exit(f"error: {package} comes from conda-forge\n  hint: put micromamba on PATH")
        shutil.rmtree(prefix, ignore_errors=True)
        argv = [conda, "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge"]
        if subprocess.run([*argv, f"{package}={version}"]).returncode:
            sys.exit(f"error: {conda} could not install {package} {version}\n  hint: see its output above")
        (prefix / ".ready").touch()
    return prefix / "bin"


def link(folder, program, name=None):
    path = LINKS / folder / (name or program.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(os.path.relpath(program.resolve(strict=True), path.parent.resolve()))


def install_from_npm():
    # The native packages hold the whole program; the main ones only add an install script.
    platform = native_suffix()
    bun, turbo = platform.replace("arm64", "aarch64"), platform.replace("x64", "64").removesuffix("-musl")
    link("common", npm_install("npm", NPM_VERSION) / "bin/npm-cli.js", "npm")
    link("common", npm_install(f"@oven/bun-{bun}", BUN_VERSION) / "bin/bun")
    link("common", npm_install(f"@turbo/{turbo}", TURBO_VERSION) / "bin/turbo")
    link("pnpm", npm_install(f"@pnpm/exe.{platform}", VARIANTS["pnpm"]) / "pnpm")
    link("pnpm10", npm_install("pnpm", VARIANTS["pnpm10"]) / "bin/pnpm.cjs", "pnpm")
    link("yarn1", npm_install("yarn", VARIANTS["yarn1"]) / "bin/yarn.js", "yarn")
    for variant in ("yarn3", "yarn4"):
        link(variant, npm_install("@yarnpkg/cli-dist", VARIANTS[variant]) / "bin/yarn.js", "yarn")


def main():
    if missing := [package for program, package in _FROM_DEBIAN.items() if not shutil.which(program)]:
        sys.exit(f"error: system packages are missing\n  hint: apt-get install {' '.join(missing)}")
    for (package, version), programs in _FROM_CONDA.items():
        for program in programs:
            link("common", conda_install(package, version) / program)
    link("common", conda_install("dotnet-sdk", DOTNET_VERSION).parent / "lib/dotnet/dotnet")
    link("git", conda_install("git", GIT_VERSION) / "git")
    for package, version in _FROM_PYPI.items():
        link("common", pip_install(package, version) / package)
    link("common", pip_install("pdm", PDM_VERSION, "hishel<2") / "pdm")  # it allows 2, and fails with it
    install_from_npm()
    print(f"the toolchains are in {LINKS}")


if __name__ == "__main__":
    main()
