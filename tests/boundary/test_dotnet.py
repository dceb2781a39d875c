"""The rules for .NET. fixtures/manifests/dotnet-* hold the ordinary cases."""

import json

import pytest

from boundary.commands import propose_commands
from tests.boundary.trees import graph_of, proposal_of, tree_of

TO_B = '<ProjectReference Include="../b/b.csproj" />'
SHARED_TO_B = '<ProjectReference Include="$(MSBuildThisFileDirectory)b/b.csproj" />'
TEST_SDK = '<PackageReference Include="Microsoft.NET.Test.Sdk" />'
QUIET = "-nodeReuse:false -p:UseSharedCompilation=false"


def project(items="", rest="", sdk=' Sdk="Microsoft.NET.Sdk"', **properties):
    """Its items are on line 3, and the rest is on line 4."""
    values = "".join(f"<{name}>{value}</{name}>" for name, value in properties.items())
    groups = f"<PropertyGroup>{values}</PropertyGroup>\n<ItemGroup>{items}</ItemGroup>"
    return f"<Project{sdk}>\n{groups}\n{rest}</Project>"


def shared(items="", rest="", **properties):
    return project(items, rest, sdk="", **properties)


def slnx(*paths):
    return "<Solution>" + "".join(f'\n<Project Path="{path}" />' for path in paths) + "</Solution>"


def sln(*paths):
    rows = (f'Project("{{1}}") = "p", "{path}", "{{{n}}}"\r\nEndProject\r\n' for n, path in enumerate(paths))
    return "\r\nMicrosoft Visual Studio Solution File, Format Version 12.00\r\n" + "".join(rows)


def with_b(a, others=None):
    return graph_of({"a/a.csproj": a, "b/b.csproj": project(), **(others or {})})


def pairs(graph):
    return [(edge.source, edge.target) for edge in graph.edges]


def packages(files):
    return [package.path for package in graph_of(files).packages if package.ecosystem == "dotnet"]


def places(graph):
    return [(warning.file, warning.line) for warning in graph.warnings]


def commands(files):
    discard = [pattern.text for pattern in proposal_of(files).spec.discard]
    return propose_commands(tree_of(files), graph_of(files), discard)[0]


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("'$(MSBuildProjectName)' == 'A'", True),
        ("'$(MSBuildProjectName)' != 'a'", False),
        ("'$(Configuration)|$(Platform)' == 'Release|x64'", True),
        ("'$(Configuration)|x86' == 'Release|x64'", False),
        ("'$(SetByNoFile)' == 'true'", True),
        ("'$(SetByAnother)' == 'true'", False),
        ("$(Flag)", True),
        ("!$(Flag) or ('$(Flag)' != 'on' AND '$(OS)' == 'Unix')", False),
        ("'$(TargetFramework)' == 'net48'", True),
        ("'$(TargetFramework)' == 'net6.0'", False),
        ("'$(TargetFrameworkIdentifier)' == '.NETStandard'", False),
        ("$([MSBuild]::IsTargetFrameworkCompatible('$(TargetFramework)', 'net6.0'))", True),
        ("$([MSBuild]::IsTargetFrameworkCompatible('$(TargetFramework)', 'net10.0'))", False),
        ("$([MSBuild]::IsOSPlatform('Windows'))", True),
        ("'$(MSBuildProjectName.ToUpper().Contains('TEST'))' == 'true'", False),
        ("$([System.Text.RegularExpressions.Regex]::IsMatch($(MSBuildProjectName), '.*Tests$'))", False),
        ("'$(IsTestProject)' == 'true'", False),
        ("'$(OutputType)' == 'Library' and '$(Language)' == 'C#'", True),
        ("'$(UsingMicrosoftNETSdkWeb)' == 'true'", False),
        ("Exists('..\\B')", True),
        ("Exists('$(MSBuildThisFileDirectory)local.props')", False),
        ("$(Level) &gt;= 10", False),
    ],
)
def test_a_shared_reference_counts_if_its_condition_holds_in_some_build(condition, holds):
    a = project(Flag="true", TargetFrameworks="net8.0;net48")
    reference = SHARED_TO_B.replace("/>", f'Condition="{condition}" />')
    graph = with_b(
        a, {"Directory.Build.props": shared(reference, Level="9"), "x.props": shared(SetByAnother="true")}
    )
    assert (pairs(graph), graph.warnings) == ([("a", "b")] * holds, [])


@pytest.mark.parametrize(
    "path",
    [
        "..\\B\\B.CSPROJ",
        "../%62/b.csproj",
        " ../none/*.csproj ; ../**/b.*proj ",
        "$(MSBuildProjectDirectory)\\..\\b\\b.csproj",
        "$([MSBuild]::GetDirectoryNameOfFileAbove($(MSBuildThisFileDirectory), global.json))/b/b.csproj",
        "$([MSBuild]::NormalizePath('$(MSBuildThisFileDirectory)', '..', 'b', 'b.csproj'))",
        "$([System.IO.Path]::GetFullPath('$(MSBuildThisFileDirectory)..\\'))b\\b.csproj",
        "$([System.IO.Directory]::GetParent($(MSBuildThisFileDirectory)).Parent.FullName)/b/b.csproj",
        "../$(MSBuildProjectName.Replace('a', 'b'))/b.csproj",
        "$(solutiondir)b/b.csproj",
        "$(Late)",
        "@(Module->'../%(Identity)/%(Identity).csproj')",
        "@(Module->'%(Path)')",
        "@(Module->'%(Path)'->Distinct());@(Module->'%(Identity).csproj'->Exists());@(Nothing->Reverse())",
    ],
)
def test_a_path_may_be_written_in_many_ways(path):
    late = "<PropertyGroup><Late>../b</Late><Late>$(Late)/b.csproj</Late></PropertyGroup>"
    module = '<Module Include="b" /><Module Update="@(Module)" Path="../b/%(Identity).csproj" />'
    a = project(f'{module}<ProjectReference Include="{path}" />', late)
    graph = with_b(a, {"global.json": "{}", "all.slnx": slnx("a/a.csproj")})
    assert (pairs(graph), graph.warnings) == ([("a", "b")], [])


def test_a_property_has_the_value_that_it_had_where_it_is_read():
    default = (
        "<PropertyGroup Condition=\"'$(Name)' == ''\"><Name>b</Name><Dir>../$(Name)</Dir></PropertyGroup>"
    )
    a = project('<ProjectReference Include="$(Dir)/b.csproj" />', Name="c")
    assert pairs(with_b(a, {"Directory.Build.props": shared(rest=default)})) == [("a", "b")]


def test_each_configuration_may_lead_elsewhere():
    choice = "<PropertyGroup><To Condition=\"'$(Configuration)' == 'Debug'\">c</To></PropertyGroup>"
    a = project('<ProjectReference Include="../$(To)/$(To).csproj" />', choice, To="b")
    graph = with_b(a, {"c/c.csproj": project()})
    assert (pairs(graph), graph.warnings) == ([("a", "b"), ("a", "c")], [])


@pytest.mark.parametrize(
    ("later", "kinds"),
    [
        ('Remove="..\\b\\*.csproj"', []),
        ("Remove=\"../b/b.csproj\" Condition=\"'$(OS)' == 'Unix'\"", ["runtime"]),
        ('Update="../b/b.csproj" ReferenceOutputAssembly="false"', ["build"]),
        ('Remove="@(ProjectReference)"', []),
    ],
)
def test_a_later_element_changes_a_reference(later, kinds):
    assert [edge.kind for edge in with_b(project(f"{TO_B}<ProjectReference {later} />")).edges] == kinds


def test_only_the_nearest_directory_build_file_is_read_unless_it_is_switched_off():
    above = {"Directory.Build.targets": shared(SHARED_TO_B)}
    assert pairs(with_b(project(), above)) == [("a", "b")]
    assert pairs(with_b(project(), above | {"a/Directory.Build.targets": shared()})) == []
    assert pairs(with_b(project(ImportDirectoryBuildTargets="false"), above)) == []


@pytest.mark.parametrize(
    "path", ["$([MSBuild]::GetPathOfFileAbove($(MSBuildThisFile), ..))", "../$(_DirectoryBuildPropsFile)"]
)
def test_a_directory_build_file_may_import_the_one_above(path):
    inner = shared(rest=f'<Import Project="{path}" />')
    files = {"Directory.Build.props": shared(SHARED_TO_B), "a/Directory.Build.props": inner}
    assert pairs(with_b(project(), files)) == [("a", "b")]


def test_the_test_sdk_makes_a_test_project():
    reference = SHARED_TO_B.replace("/>", "Condition=\"'$(IsTestProject)' == 'true'\" />")
    others = {"Directory.Build.targets": shared(reference), "c/c.csproj": project()}
    assert pairs(with_b(project(TEST_SDK), others)) == [("a", "b")]


def test_arcade_names_the_repositorys_root():
    props = shared(rest='<Import Project="Sdk.props" Sdk="Microsoft.DotNet.Arcade.Sdk" />')
    a = project('<ProjectReference Include="$(RepoRoot)b/b.csproj" />')
    assert pairs(with_b(a, {"Directory.Build.props": props, "global.json": "{}"})) == [("a", "b")]


@pytest.mark.parametrize(
    ("a", "line"),
    [
        (project('<ProjectReference Include="$(Checkout)/b/b.csproj" />'), 3),
        (project('<ProjectReference Include="$([Some.Type]::Compute())" />'), 3),
        (project('<ProjectReference Include="../moved/b.csproj" />'), 3),
        (project(rest=f'<Target Name="t"><ItemGroup>{TO_B}</ItemGroup></Target>'), 4),
        (project(rest='<Target Name="t"><MSBuild Projects="../b/b.csproj" /></Target>'), 4),
        (project(rest='<Import Project="$(Somewhere)/more.props" />'), 4),
    ],
    ids=["property", "function", "stale", "target", "task", "import"],
)
def test_what_may_hide_a_reference_is_a_gap(a, line):
    graph = with_b(a, {"eng/more.props": shared(TO_B)})
    assert (graph.edges, places(graph), graph.unknown) == ([], [("a/a.csproj", line)], {"a": "a/a.csproj"})


def test_a_project_file_that_holds_other_xml_is_a_gap():
    graph = with_b("\n<VisualStudioProject />")
    assert (graph.unknown, places(graph)) == ({"a": "a/a.csproj"}, [("a/a.csproj", 2)])


def test_a_computed_condition_is_a_gap_only_in_a_shared_file():
    reference = TO_B.replace("/>", 'Condition="$([Some.Type]::Test())" />')
    assert pairs(with_b(project(reference))) == [("a", "b")]
    graph = with_b(project(), {"a/Directory.Build.props": shared(reference)})
    assert (graph.edges, graph.unknown) == ([], {"a": "a/Directory.Build.props"})


@pytest.mark.parametrize(
    "a",
    [
        project('<ProjectReference Include="$(OtherCheckout)/src/other.csproj" />'),
        project('<ProjectReference Include="../../other/other.csproj;C:\\other.csproj" />'),
        project('<ProjectReference Include="../submodule/other.csproj" />'),
        project('<PackageReference Include="b" /><Reference Include="b" />'),
        project(rest='<Import Project="$(UsersHook)" /><Import Project="$(PkgTool)/tool.targets" />'),
        project(rest='<Import Project="../packages/tool/tool.targets" />'),
        project(rest='<Target Name="t"><MSBuild Projects="@(ProjectReference)" /></Target>'),
    ],
    ids=["property", "outside", "submodule", "package", "hook", "restored", "task"],
)
def test_what_cannot_lead_into_the_repository_is_no_gap(a):
    graph = with_b(a, {"eng/more.props": shared(TO_B), "submodule": None})
    assert (graph.edges, graph.warnings, graph.unknown) == ([], [], {})


def test_a_missing_project_is_a_warning_that_hides_nothing():
    graph = with_b(project('<ProjectReference Include="../c/c.csproj" />'), {"x.slnx": slnx("d/d.csproj")})
    assert (places(graph), graph.unknown) == ([("a/a.csproj", 3), ("x.slnx", 2)], {})


@pytest.mark.parametrize("broken", ["a/a.csproj", "a/second.csproj", "a/Directory.Build.props"])
def test_a_broken_file_leaves_its_projects_with_unknown_edges(broken):
    graph = with_b(project(), {broken: "<Project>\n<ItemGroup></Project>"})
    assert (broken, 2) in places(graph)
    assert ([package.path for package in graph.packages], graph.unknown) == (["a", "b"], {"a": broken})


@pytest.mark.parametrize(
    ("text", "line"), [("", 1), (sln() + 'Project("{1}") = "p"', 3), (sln() + "<<<<<<< x", 3)]
)
def test_a_broken_solution_loses_no_project(text, line):
    graph = with_b(project(TO_B), {"all.sln": text})
    assert (pairs(graph), places(graph)) == ([("a", "b")], [("all.sln", line)])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_solution_may_be_saved_in_any_encoding(encoding):
    files = {"all.sln": sln("Bücher\\x.vcxproj").encode(encoding), "Bücher/x.vcxproj": shared()}
    assert (packages(files), graph_of(files).warnings) == (["Bücher"], [])


@pytest.mark.parametrize("text", ["", "{"])
def test_a_broken_filter_is_a_warning(text):
    assert places(with_b(project(), {"all.slnx": slnx("a/a.csproj"), "a.slnf": text})) == [("a.slnf", 1)]


def test_input_without_bounds_ends():
    doubling = "<PropertyGroup>" + "<P>$(P)$(P)</P>" * 60 + "</PropertyGroup>"
    chain = "<PropertyGroup>" + "<P>$(P)</P>" * 5000 + "</PropertyGroup>"
    forks = "<PropertyGroup>" + "<P Condition=\"'$(OS)' == 'x'\">$(P)y</P>" * 100 + "</PropertyGroup>"
    for rest in (doubling, chain, forks):
        assert "a" in with_b(project('<ProjectReference Include="$(P)" />', rest, P="x")).unknown
    lists = "".join(f'<L{n + 1} Include="@(L{n});@(L{n})" />' for n in range(40))
    assert "a" in with_b(project(f'{lists}<ProjectReference Include="@(L40)" />')).unknown
    circle = {f"a/{x}.props": shared(TO_B, f'<Import Project="{y}.props" />') for x, y in ("xy", "yx")}
    assert pairs(with_b(project(rest='<Import Project="x.props" />'), circle)) == [("a", "b")]


@pytest.mark.parametrize(
    ("directory", "without_solution", "left_out"),
    [
        ("samples/Demo", True, True),
        ("src/App/Plugin", True, True),
        ("tests/Unit/Other.Tests", True, True),
        ("tests/Helper", True, False),
        ("tests/cases/Broken.Tests", False, False),
        ("test/input/App", False, False),
        ("tests/App.Tests/Input", False, False),
        ("src/Templates/Web", False, False),
        ("content/Web", False, False),
    ],
)
def test_which_unlisted_projects_are_packages(directory, without_solution, left_out):
    listed = ["src/App/App.csproj", "tests/App.Tests/App.Tests.csproj"]
    files = dict.fromkeys([*listed, f"{directory}/x.csproj"], project())
    files |= {"package.json": {"name": "tools"}, "src/App/site.js": "", "content/.template.config/a.json": ""}
    assert {"src/App", "tests/App.Tests"} <= set(packages(files))
    assert (directory in packages(files)) == without_solution
    assert (directory in packages(files | {"all.sln": sln(*listed)})) == left_out


def test_a_project_that_a_member_needs_is_a_package_wherever_it_lies():
    files = {
        "all.slnx": slnx("App.csproj"),
        "App.csproj": project('<ProjectReference Include="vendor/lib/lib.csproj" />'),
        "vendor/lib/lib.csproj": project(),
        "vendor/unused/unused.csproj": project(),
    }
    assert (packages(files), pairs(graph_of(files))) == (["", "vendor/lib"], [("", "vendor/lib")])


def test_a_traversal_project_lists_members_and_is_none():
    files = {
        "dirs.proj": shared('<ProjectReference Include="web/dirs.proj" />'),
        "web/dirs.proj": shared('<ProjectReference Include="**/*.esproj" />'),
        "web/ui/ui.esproj": project(),
    }
    assert packages(files) == ["web/ui"]


def test_projects_in_one_directory_are_one_package():
    graph = with_b(project(), {"a/a.Tests.csproj": project(f'{TO_B}<ProjectReference Include="a.csproj" />')})
    assert ([package.name for package in graph.packages], pairs(graph)) == (["a", "b"], [("a", "b")])


@pytest.mark.parametrize(
    "item",
    [
        '<Compile Include="..\\B\\**\\*.cs" />',
        '<Reference Include="b"><HintPath>../b/bin/b.dll</HintPath></Reference>',
    ],
)
def test_what_is_taken_from_another_projects_directory_is_an_import(item):
    assert [(edge.target, edge.kind) for edge in with_b(project(item)).edges] == [("b", "import")]


@pytest.mark.parametrize(
    ("properties", "outputs"),
    [
        ({}, ["a/bin", "a/obj"]),
        ({"OutputPath": "bin\\Debug\\"}, ["a/bin", "a/obj"]),
        ({"OutputPath": "..\\out\\$(Configuration)"}, ["out", "a/obj"]),
        ({"UseArtifactsOutput": "true"}, ["artifacts"]),
        ({"ArtifactsPath": "$(MSBuildThisFileDirectory).built"}, [".built"]),
    ],
)
def test_outputs(properties, outputs):
    assert (
        list(graph_of({"a/a.csproj": project(), "Directory.Build.props": shared(**properties)}).outputs)
        == outputs
    )


def test_solutions_and_shared_settings_are_reserved():
    names = ["NuGet.Config", "global.json", "net/Directory.Packages.props", "net/src/Directory.Build.props"]
    files = dict.fromkeys([*names, "net/src/a/Directory.Build.targets"], shared())
    files |= {"net/all.sln": sln("src\\a\\a.csproj"), "net/src/a/a.csproj": project()}
    assert [pattern.text for pattern in proposal_of(files).spec.reserved] == sorted([*names, "net/all.sln"])


def test_a_solutions_lock_files_are_regenerated():
    files = {"all.slnx": slnx("a/a.csproj"), "a/a.csproj": project(), "a/packages.lock.json": "{}"}
    assert [pattern.text for pattern in proposal_of(files).spec.discard] == ["a/packages.lock.json"]
    assert commands(files).regenerate == "dotnet restore -nodeReuse:false -p:RestoreLockedMode=false"


@pytest.mark.parametrize(
    ("a", "check"),
    [
        (project(), f"dotnet build {QUIET}"),
        (project(TEST_SDK), f"dotnet build {QUIET} && dotnet test --no-build -nodeReuse:false"),
        (
            project('<PackageReference Include="xunit" />', TargetFramework="netstandard2.0"),
            f"dotnet build {QUIET}",
        ),
        (project(TEST_SDK, TargetFramework="net48"), f"dotnet build {QUIET}"),
        (
            project(TEST_SDK, TargetFrameworks="net8.0;net10.0;net48"),
            f"dotnet build {QUIET} && dotnet test --no-build -nodeReuse:false -f net10.0",
        ),
        (project(TargetFrameworks="net8.0;net8.0-android"), None),
        (project(TargetFramework="net8.0-windows"), None),
        (shared(), None),
    ],
    ids=[
        "library",
        "tests",
        "test helpers",
        "old framework",
        "both frameworks",
        "workload",
        "windows",
        "old style",
    ],
)
def test_the_check_does_only_what_the_sdk_can(a, check):
    assert commands({"all.slnx": slnx("a/a.csproj"), "a/a.csproj": a}).check == check


def test_the_check_runs_tests_that_need_the_old_framework_only_on_windows():
    frameworks = """<PropertyGroup>
        <TargetFrameworks Condition="'$(OS)' == 'Windows_NT'">net48;net8.0</TargetFrameworks>
        <TargetFramework Condition="'$(OS)' != 'Windows_NT'">net8.0</TargetFramework>
    </PropertyGroup>"""
    assert commands({"a.csproj": project(TEST_SDK, frameworks)}).check.endswith(
        "test --no-build -nodeReuse:false"
    )


def test_the_check_builds_projects_without_a_solution_but_none_that_one_leaves_out():
    files = {"net/a/a.csproj": project(), "net/b/b.csproj": project()}
    assert (
        commands(files).check == f'for d in net/a net/b; do (cd "$d" && dotnet build {QUIET}) || exit 1; done'
    )
    assert commands(files | {"net/all.sln": sln("a/a.csproj")}).check == f"(cd net && dotnet build {QUIET})"


def test_of_several_solutions_the_check_takes_those_that_add_something():
    files = {f"{name}/{name}.csproj": project() for name in "abc"}
    files |= {
        "-a b.sln": sln("a/a.csproj", "b/b.csproj"),
        "a.sln": sln("a/a.csproj"),
        "c.sln": sln("c/c.csproj"),
    }
    assert commands(files).check == f"dotnet build './-a b.sln' {QUIET} && dotnet build c.sln {QUIET}"


def test_a_filter_stands_in_for_a_solution_with_phone_projects():
    files = {
        "all.slnx": slnx("a/a.csproj", "phone/phone.csproj"),
        "web.slnf": json.dumps({"solution": {"path": "all.slnx", "projects": ["a\\a.csproj"]}}),
        "global.json": {"test": {"runner": "Microsoft.Testing.Platform"}},
        "a/a.csproj": project(sdk=' Sdk="MSTest.Sdk/4.0.0"'),
        "phone/phone.csproj": project(TargetFramework="net10.0-ios"),
    }
    assert (
        commands(files).check
        == f"dotnet build web.slnf {QUIET} && dotnet test --solution web.slnf --no-build"
    )
