"""The properties that MSBuild and the common SDKs give a project, which no file of the repository shows."""

import posixpath

from boundary.manifests.dotnet.msbuild_files import absolute
from boundary.manifests.dotnet.msbuild_outline import Outline
from boundary.manifests.dotnet.msbuild_values import CHOSEN
from boundary.manifests.xmlfile import Element
from boundary.tree import parent

#: Whoever starts the build sets these, whatever default a project has.
CHOSEN_PROPERTIES = frozenset({"configuration", "platform", "os", "ci", "continuousintegrationbuild"})
#: These name places in the toolchain or in NuGet's cache.
TOOLCHAIN_PATHS = frozenset(
    {
        *("msbuildbinpath", "msbuildtoolspath", "msbuildsdkspath", "msbuildprogramfiles32", "vctargetspath"),
        *("msbuildextensionspath", "msbuildextensionspath32", "msbuildextensionspath64", "vstoolspath"),
        *("userrootdir", "nugetpackageroot"),
    }
)
#: A reference to one of these makes a test project.
TEST_PACKAGES = frozenset({"microsoft.net.test.sdk", "mstest", "tunit", "xunit", "xunit.v3"})
ARCADE = "microsoft.dotnet.arcade.sdk"
LANGUAGES = {".csproj": "C#", ".fsproj": "F#", ".vbproj": "VB"}


def of_project(file: str) -> dict[str, str]:
    """MSBuild's own properties of the project. Those of an imported file are in `of_this_file`."""
    named = {key.replace("thisfile", "project"): value for key, value in of_this_file(file).items()}
    return named | {
        "msbuildprojectfile": named["msbuildproject"],
        "msbuildprojectdirectory": absolute(parent(file)),
        "_directorybuildpropsfile": "Directory.Build.props",
        "_directorybuildtargetsfile": "Directory.Build.targets",
    }


def of_this_file(file: str) -> dict[str, str]:
    name = posixpath.basename(file)
    return {
        "msbuildthisfile": name,
        "msbuildthisfilename": posixpath.splitext(name)[0],
        "msbuildthisfileextension": posixpath.splitext(name)[1],
        "msbuildthisfilefullpath": absolute(file),
        "msbuildthisfiledirectory": absolute(parent(file)) + "/",
    }


def _defaults(values: dict[str, str], condition: str = "true") -> Element:
    defaults = [
        Element(name, 1, {"Condition": f"'$({name})' == ''"}, text=value) for name, value in values.items()
    ]
    return Element("PropertyGroup", 1, {"Condition": condition}, defaults)


def _outline(*parts: Element) -> Outline:
    return Outline(Element("Project", 1, {}, list(parts)))


def _ends_in(*endings: str) -> str:
    return " or ".join(f"$(MSBuildProjectName.EndsWith('.{ending}'))" for ending in endings)


#: What Arcade, the SDK of Microsoft's own repositories, sets where Directory.Build.props imports it.
ARCADE_DEFAULTS = _outline(
    _defaults(
        {
            "RepoRoot": "$([MSBuild]::GetDirectoryNameOfFileAbove($(MSBuildProjectDirectory), global.json))/",
            "RepositoryEngineeringDir": "$(RepoRoot)eng/",
            "ArtifactsDir": "$(RepoRoot)artifacts/",
            "BaseOutputPath": "$(ArtifactsDir)bin/",
            "BaseIntermediateOutputPath": "$(ArtifactsDir)obj/",
        }
    ),
    _defaults(
        {"IsTestProject": "true"}, _ends_in("Tests", "UnitTests", "IntegrationTests", "PerformanceTests")
    ),
    _defaults({"IsTestProject": "false"}),
    Element("Import", 1, {"Project": "$(RepoRoot)eng/Versions.props"}),
)
#: What is set between Directory.Build.props and the project's own text.
EARLY_DEFAULTS = _outline(
    _defaults({"OutputType": "Exe"}, "'$(UsingMicrosoftNETSdkWeb)' == 'true'"),
    _defaults(
        {"OutputType": "Library"}
        | dict.fromkeys(("AssemblyName", "RootNamespace", "ProjectName"), "$(MSBuildProjectName)")
    ),
    _defaults({"ProjectDir": "$(MSBuildProjectDirectory)/"}),
)
#: What is set between the project's own text and Directory.Build.targets.
LATE_DEFAULTS = _outline(
    *(
        _defaults({"Language": language}, f"'$(MSBuildProjectExtension)' == '{suffix}'")
        for suffix, language in LANGUAGES.items()
    ),
    _defaults(
        {"IsPackable": "false"}, "'$(IsTestProject)' == 'true' or '$(UsingMicrosoftNETSdkWeb)' == 'true'"
    ),
    _defaults({"IsPackable": "true", "PackageId": "$(AssemblyName)", "RuntimeIdentifier": CHOSEN}),
    _defaults({"TargetFrameworkIdentifier": ".NETFramework"}, "'$(TargetFrameworkVersion)' != ''"),
    _defaults(
        {"TargetFrameworkIdentifier": "$([MSBuild]::GetTargetFrameworkIdentifier($(TargetFramework)))"}
    ),
)
TEST_DEFAULTS = _outline(_defaults({"IsTestProject": "true"}))
#: The properties that are empty until one of the above sets them.
SDK_PROPERTIES = frozenset(
    {
        *(
            "istestproject",
            "ispackable",
            "outputtype",
            "assemblyname",
            "rootnamespace",
            "projectname",
            "language",
        ),
        *(
            "projectdir",
            "packageid",
            "runtimeidentifier",
            "targetframeworkidentifier",
            "targetframeworkversion",
        ),
        *(
            "reporoot",
            "repositoryengineeringdir",
            "artifactsdir",
            "baseoutputpath",
            "baseintermediateoutputpath",
        ),
    }
)
