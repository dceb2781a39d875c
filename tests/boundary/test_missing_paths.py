"""A manifest that names a directory which is not there: its toolchain would stop, so the plan says so."""

import pytest

from tests.boundary.trees import graph_of

POM = "<project><groupId>g</groupId><artifactId>r</artifactId><version>1</version>{}</project>"
PROJECT = '<Project Sdk="Microsoft.NET.Sdk">{}</Project>'
#: Each names `libs/gone` in its second line.
MANIFESTS = [
    ("Cargo.toml", '[workspace]\nmembers = ["libs/gone", "empty/*"]'),
    ("Cargo.toml", 'package.name = "a"\ndependencies.b = { path = "libs/gone" }'),
    ("go.work", "go 1.22\nuse ./libs/gone"),
    ("pubspec.yaml", "name: a\nworkspace: [libs/gone]"),
    ("pom.xml", POM.format("\n<modules><module>libs/gone</module></modules>")),
    ("settings.gradle", "\ninclude ':libs:gone'"),
    ("settings.gradle.kts", '\ninclude("a")\nproject(":a").projectDir = file("libs/gone")'),
    ("settings.gradle", "\nincludeBuild 'libs/gone'"),
    ("a.slnx", '<Solution>\n<Project Path="libs/gone/b.csproj"/></Solution>'),
    ("a.csproj", PROJECT.format('<ItemGroup>\n<ProjectReference Include="libs/gone/b.csproj"/></ItemGroup>')),
    (
        "composer.json",
        '{\n"repositories": [{"type": "path", "url": "libs/gone"}, {"type": "path", "url": "empty/*"}]}',
    ),
]


@pytest.mark.parametrize(("file", "text"), MANIFESTS)
def test_a_missing_directory_is_a_warning_and_hides_no_edge(file, text):
    graph = graph_of({file: text})
    [warning] = graph.warnings
    assert (warning.file, warning.line, graph.unknown) == (file, 2, {})
    assert warning.message.replace("/b.csproj", "") == "this leads to libs/gone, which git does not list"


@pytest.mark.parametrize(("file", "text"), MANIFESTS)
def test_a_directory_in_a_submodule_is_not_missing(file, text):
    assert graph_of({file: text, "libs": None}).warnings == []


@pytest.mark.parametrize(
    "settings",
    [
        "include 'a'\nproject(':a').projectDir = file('libs/a')",
        "if (System.getenv('ALL')) { include 'private'; includeBuild 'secret' }",
        "includeBuild '../beside'",
        "includeBuild 'node_modules/@react-native/gradle-plugin'",
        "if (new File('local.gradle').canRead()) { apply from: 'local.gradle' }",
        "include 'bom'\nproject(':bom').projectDir = file('build/virtual/bom')",
    ],
)
def test_gradle_settings_that_need_no_such_directory_give_no_warning(settings):
    assert graph_of({"settings.gradle": settings, "libs/a/build.gradle": ""}).warnings == []


@pytest.mark.parametrize("beside", [{}, {"shared": None}], ids=["missing", "in a submodule"])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a/build.gradle", "\napply from: '../shared/uses.gradle'"),
        ("a/a.csproj", PROJECT.format('\n<Import Project="../shared/uses.props"/>')),
    ],
)
def test_a_part_of_a_build_script_that_cannot_be_read_may_hide_edges(file, text, beside):
    graph = graph_of({file: text} | beside)
    assert ([(w.file, w.line) for w in graph.warnings], graph.unknown) == ([(file, 2)], {"a": file})


@pytest.mark.parametrize(
    "line",
    [
        '<Import Project="own.props" Condition="Exists(\'own.props\')"/>',
        '<Import Project="more/*.props"/>',
        '<Import Project="../packages/Tool.1.2.0/build/Tool.targets"/>',
        '<Import Project="../.paket/Paket.Restore.targets"/>',
    ],
)
def test_an_import_that_may_well_be_absent_hides_nothing(line):
    assert graph_of({"a/a.csproj": PROJECT.format(line)}).unknown == {}


def test_a_packages_folder_with_source_is_not_nugets():
    graph = graph_of({"packages/a/a.csproj": PROJECT.format('<Import Project="../shared/uses.props"/>')})
    assert list(graph.unknown) == ["packages/a"]


@pytest.mark.parametrize("script", ["apply from: 'uses.gradle'", "apply from: System.getenv('X')", "a {"])
def test_what_a_gradle_project_runs_unread_may_configure_those_below_it(script):
    files = {"settings.gradle": "include 'a', 'a:b', 'c'", "a/b/build.gradle": "", "c/build.gradle": ""}
    below = graph_of(files | {"a/build.gradle": script})
    assert (sorted(below.unknown), len(below.warnings)) == (["a", "a/b"], 1)
    assert {"a/b", "c"} <= set(graph_of(files | {"build.gradle": script}).unknown)


def test_an_optional_import_from_a_submodule_may_hide_edges():
    line = '<Import Project="../shared/x.props" Condition="Exists(\'../shared/x.props\')"/>'
    assert list(graph_of({"a/a.csproj": PROJECT.format(line), "shared": None}).unknown) == ["a"]
