"""The real .NET SDK, on projects that need nothing from NuGet."""

import json
import os
import shutil

import pytest

from tests.harness import FIXTURES

#: Has every project of the solution write down its references, in one process.
LIST_REFERENCES = """<Project><Target Name="List">
  <WriteLinesToFile File="$(OUT)/references" Condition="'@(ProjectReference)' != ''"
                    Lines="@(ProjectReference->'$(MSBuildProjectDirectory) %(FullPath)')" />
</Target></Project>"""
LIBRARY = """<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
  <TargetFramework>net10.0</TargetFramework><RestorePackagesWithLockFile>true</RestorePackagesWithLockFile>
</PropertyGroup></Project>"""


@pytest.fixture(autouse=True)
def quiet_sdk(checkout):
    switches = ("CLI_TELEMETRY_OPTOUT", "NOLOGO", "SYSTEM_GLOBALIZATION_INVARIANT")
    checkout.env |= {f"DOTNET_{name}": "1" for name in switches}
    checkout.env |= {
        "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true",
    }


def test_msbuild_finds_the_fixtures_references(checkout):
    shutil.copytree(FIXTURES / "manifests/dotnet-slnx", checkout.repo, dirs_exist_ok=True)
    checkout.commit()
    edges = json.loads(checkout.sh("supervise plan --json --no-imports"))["edges"]
    ours = {(e["from"], e["to"]) for e in edges if e["kind"] != "import" and ".slnx" not in e["evidence"]}
    checkout.write({checkout.outside / "list.targets": LIST_REFERENCES})
    extra = '-p:CustomAfterMicrosoftCommonTargets="$OUT/list.targets"'
    checkout.sh(f"dotnet msbuild Shop.slnx -t:List -m:1 -nodeReuse:false {extra}")
    rows = (checkout.outside / "references").read_text().replace(f"{checkout.repo}/", "").splitlines()
    assert ours == {(source, os.path.dirname(target)) for source, target in map(str.split, rows)}


def test_a_new_reference_lands_with_its_lock_file(checkout):
    solution = '<Solution><Project Path="app/app.csproj" /><Project Path="lib/lib.csproj" /></Solution>'
    checkout.write({"all.slnx": solution, "app/app.csproj": LIBRARY, "lib/lib.csproj": LIBRARY})
    checkout.write({"lib/Lib.cs": "public class Lib { }", ".gitignore": "bin\nobj\n"})
    checkout.write(
        {"nuget.config": "<configuration><packageSources><clear /></packageSources></configuration>"}
    )
    checkout.sh("dotnet restore -nodeReuse:false")
    checkout.propose()
    script = "dotnet add app reference lib/lib.csproj; echo 'class App : Lib { }' > app/App.cs"
    checkout.lands("overlay", "app", script)
    assert '"lib"' in checkout.git("show", "HEAD:app/packages.lock.json")
