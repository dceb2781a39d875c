"""Installs the pinned agent programs under .tools/, for the tests in tests/agents/real."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from supervisor.agents import aider, claude, codex, gemini, opencode

TOOLS = Path(__file__).resolve().parents[2] / ".tools"
#: Holds a link to each installed program, and nothing else.
BIN = TOOLS / "bin"
NODE_VERSION = "22.20.0"
PROGRAMS = ("claude", "codex", "gemini", "opencode", "aider")


def native_suffix():
    """This platform, as npm's native packages spell it."""
    cpu = {"x86_64": "x64", "aarch64": "arm64", "arm64": "arm64"}.get(platform.machine())
    if sys.platform != "linux" or not cpu:
        sys.exit("error: the agents are tested in a network namespace, which needs Linux on x86-64 or Arm64")
    musl = platform.libc_ver()[0] != "glibc"
    return f"linux-{cpu}{'-musl' if musl else ''}"


def require_npm():
    """On a bare machine, as root, apt supplies it."""
    if not shutil.which("npm") and os.geteuid() == 0 and shutil.which("apt-get"):
        print("npm is missing; installing it with apt-get", flush=True)
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], env=quiet)
        subprocess.run(["apt-get", "install", "-qq", "--no-install-recommends", "npm"], env=quiet)
    if not shutil.which("npm"):
        sys.exit("error: npm is needed to download the agents\n  hint: install Node.js with npm; any version")


def npm_install(package, version):
    """The package's folder. npm knows the user's registry and proxy, and verifies the download."""
    prefix = TOOLS / f"{package.rpartition('/')[2]}-{version}"
    if not prefix.exists():
        require_npm()
        partial = TOOLS / "partial"  # an interrupted download must not pass for an install
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--no-save"]
        if subprocess.run(["npm", "install", "--prefix", partial, *flags, f"{package}@{version}"]).returncode:
            sys.exit(f"error: npm could not install {package}@{version}\n  hint: see its output above")
        partial.rename(prefix)
    return prefix / "node_modules" / package


def pip_install(package, version, *also):
    """The bin folder of a virtual environment of its own. `also` are further requirements."""
    prefix = TOOLS / f"{package.partition('-')[0]}-{version}"
    if not (prefix / ".ready").exists():
        older = (shutil.which(f"python3.{minor}") for minor in (12, 11, 10))
        python = sys.executable if sys.version_info < (3, 13) else next(filter(None, older), None)
        if not python:
            sys.exit(f"error: {package} {version} needs Python 3.10 to 3.12\n  hint: put one on PATH")
        subprocess.run([python, "-m", "venv", "--clear", prefix], check=True)
        argv = [prefix / "bin/pip", "install", "--quiet", f"{package}=={version}", *also]
        if subprocess.run(argv).returncode:
            sys.exit(f"error: pip could not install {package} {version}\n  hint: see its output above")
        (prefix / ".ready").touch()
    return prefix / "bin"


def link(program):
    BIN.mkdir(exist_ok=True)
    (BIN / program.name).unlink(missing_ok=True)
    (BIN / program.name).symlink_to(os.path.relpath(program.resolve(strict=True), BIN.resolve()))


def install_gemini():
    # Debian's Node may be older than Gemini CLI allows.
    link(npm_install(f"node-{native_suffix()}", NODE_VERSION) / "bin/node")
    link(npm_install("@google/gemini-cli", gemini.TESTED).parents[1] / ".bin/gemini")


def main():
    # The native package holds the whole program; the main one only adds an install script.
    link(npm_install(f"@anthropic-ai/claude-code-{native_suffix()}", claude.TESTED) / "claude")
    link(npm_install(f"opencode-{native_suffix()}", opencode.TESTED) / "bin/opencode")
    link(npm_install("@openai/codex", codex.TESTED).parents[1] / ".bin/codex")
    install_gemini()
    link(pip_install("aider-chat", aider.TESTED) / "aider")
    print(f"{', '.join(PROGRAMS)} are in {BIN}")


if __name__ == "__main__":
    main()
