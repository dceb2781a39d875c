"""A launcher with a folder to run shell scripts in."""

import os

import psutil
import pytest

from supervisor.processes.launcher import Launcher
from supervisor.processes.marks import VARIABLE, family
from supervisor.processes.protocol import Command, shell
from tests.harness import wait_until


class Bench:
    def __init__(self, folder, private=False, **variables):
        self.folder, self.log = folder, folder / "log"
        self.launcher = Launcher({"PATH": os.environ["PATH"], **variables}, str(folder), private)
        self.confinement = None

    def start(self, script, **options):
        return self.launcher.start(Command(shell(script), self.log, **options), self.folder, self.confinement)

    def run(self, script, **options):
        return self.start(script, **options).wait(60)

    def until_ready(self, process):
        wait_until(lambda: process.wait(0.01) or process.last_output[1] == "ready")

    def alive(self):
        marks = [(p, (p.info["environ"] or {}).get(VARIABLE, "")) for p in psutil.process_iter(["environ"])]
        return [process for process, mark in marks if mark.startswith(family(str(self.folder)))]

    def need_namespaces(self):
        if obstacle := self.launcher.namespace_obstacle():
            pytest.skip(obstacle)
