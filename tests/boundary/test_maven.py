import pytest

from boundary.commands import propose_commands
from boundary.manifests.maven.versions import accepts
from tests.boundary.trees import graph_of, proposal_of, tree_of


def tag(name, *inside):
    return f"<{name}>{''.join(inside)}</{name}>"


def named(artifact, version="1", group="g"):
    parts = {"groupId": group, "artifactId": artifact, "version": version}
    return "".join(tag(name, text) for name, text in parts.items() if text)


def pom(artifact, *inside, version="1"):
    return tag("project", named(artifact, version), *inside)


def parent(artifact, version="1", path=None):
    return tag("parent", named(artifact, version), "" if path is None else tag("relativePath", path))


def modules(*names):
    return tag("modules", *(tag("module", name) for name in names))


def uses(artifact, version="1", more="", group="g"):
    return tag("dependencies", tag("dependency", named(artifact, version, group), more))


def manages(artifact, version="1", more=""):
    return tag("dependencyManagement", uses(artifact, version, more))


def imports(artifact):
    return manages(artifact, more="<type>pom</type><scope>import</scope>")


def profile(*inside):
    return tag("profiles", tag("profile", *inside))


def plugin(artifact, *inside, version="1", group="g"):
    return tag("plugins", tag("plugin", named(artifact, version, group), *inside))


def reactor(a="", top="", **others):
    """The modules `a`, `b` and any others, under a root that is their parent."""
    bodies = {"a": a, "b": ""} | others
    files = {f"{name}/pom.xml": pom(name, parent("top"), body) for name, body in bodies.items()}
    return files | {"pom.xml": pom("top", modules(*bodies), top)}


def edges(files):
    graph = graph_of(files)
    assert (graph.warnings, graph.unknown) == ([], {})
    return [f"{edge.source}>{edge.target} {edge.kind}" for edge in graph.edges if edge.source]


def packages(files):
    return [package.path for package in graph_of(files).packages]


PROCESSOR = tag("configuration", tag("annotationProcessorPaths", tag("path", named("b", None))))
COMPILER = plugin("maven-compiler-plugin", PROCESSOR, group=None)
PLATFORM = "<classifier>${os.detected.classifier}</classifier>"


@pytest.mark.parametrize(
    ("a", "top", "kind"),
    [
        (uses("b", more="<scope>provided</scope>"), "", "peer"),
        (uses("b", more="<scope>system</scope>"), "", None),
        (uses("b", "${project.parent.version}", group="${project.parent.groupId}"), "", "runtime"),
        (uses("${name}"), "<properties><name>${x}</name><x>b</x></properties>", "runtime"),
        (
            uses("b", "${v}") + "<properties><v>0.9</v></properties>",
            "<properties><v>1</v></properties>",
            None,
        ),
        (
            uses("b", "${v}"),
            "<properties><v>0.9</v></properties>" + profile(tag("properties", "<v>1</v>")),
            "runtime",
        ),
        (uses("b", "[2,)"), "", None),
        (uses("b", None), manages("b", "0.9"), None),
        (uses("b", None) + manages("b"), manages("b", "0.9"), "runtime"),
        (uses("b", None), manages("${x}") + "<properties><x>b</x></properties>", "runtime"),
        (uses("b", None, PLATFORM), manages("b", more="<classifier>linux</classifier>"), "runtime"),
        (manages("b"), "", None),
        (uses("b", "0.9"), uses("b"), None),
        (uses("x", more=tag("exclusions", tag("exclusion", named("b")))), "", None),
        (uses("${unset}", "${unset}", group="other"), "", None),
        (profile(uses("b")), "", "optional"),
        (
            "",
            profile(tag("activation", "<file><exists>${basedir}/pom.xml</exists></file>"), uses("b")),
            "optional",
        ),
        ("", profile(tag("activation", "<file><exists>marker</exists></file>"), uses("b")), None),
        (tag("build", plugin("b")), "", "build"),
        (
            tag("build", plugin("b", version=None)),
            tag("build", tag("pluginManagement", plugin("b"))),
            "build",
        ),
        ("", tag("build", tag("pluginManagement", plugin("b"))), None),
        ("", tag("build", plugin("b", "<inherited>false</inherited>")), None),
        (tag("build", tag("extensions", tag("extension", named("b")))), "", "build"),
        ("", manages("b") + tag("build", tag("pluginManagement", COMPILER)), "build"),
    ],
    ids=lambda value: "",
)
def test_what_makes_an_edge(a, top, kind):
    assert edges(reactor(a, top)) == ([f"a>b {kind}"] if kind else [])


def test_a_bom_supplies_versions_and_is_an_edge_even_through_the_root():
    files = reactor(uses("b", None), imports("bom"), bom="")
    files["bom/pom.xml"] = pom("bom", manages("b", "${project.version}", "<scope>test</scope>"))
    assert edges(files) == ["a>b dev", "a>bom build", "b>bom build"]


def test_a_parent_is_found_by_its_coordinates_and_passes_on_its_dependencies():
    files = reactor(base=uses("b")) | {
        "a/pom.xml": tag("project", parent("base", path=""), "<artifactId>a</artifactId>")
    }
    assert edges(files) == ["a>b runtime", "a>base build", "base>b runtime"]


def test_the_pom_above_is_no_parent_at_another_version():
    files = reactor(top=uses("b")) | {"a/pom.xml": pom("a", parent("top", "0.9"))}
    assert edges(files) == []


def test_a_parent_beside_its_modules_brings_them_in():
    files = {f"{n}/pom.xml": pom(n, parent("top", path="../top"), uses("b") * (n == "a")) for n in "ab"}
    files["top/pom.xml"] = pom("top", modules("../a", "../b"))
    assert edges(files) == ["a>b runtime"]
    assert [group.members for group in graph_of(files).groups] == [["top", "a", "b"]]


@pytest.mark.parametrize("listing", ["", tag("subprojects", tag("subproject", "a"), tag("subproject", "b"))])
def test_maven_4_infers_modules_parents_and_versions(listing):
    start = '<project xmlns="http://maven.apache.org/POM/4.1.0">'
    files = {
        "pom.xml": f"{start}{named('top')}<packaging>pom</packaging>{listing}</project>",
        "a/pom.xml": f"{start}<parent/><artifactId>a</artifactId>{uses('b', None)}</project>",
        "b/pom.xml": f"{start}<parent/><artifactId>b</artifactId></project>",
    }
    assert edges(files) == ["a>b runtime"]
    assert [package.name for package in graph_of(files).packages] == ["g:top", "g:a", "g:b"]


@pytest.mark.parametrize("config", ["-B -Dv=1", "# -Dv=3\n-D\nv=1\n", "--define v=1", '"-Dv=1"'])
def test_the_command_line_wins_over_a_property(config):
    files = reactor(uses("b", "${v}"), "<properties><v>2</v></properties>")
    assert edges(files | {".mvn/maven.config": config}) == ["a>b runtime"]


@pytest.mark.parametrize(
    ("wanted", "version"), [(None, "1"), (None, None), ("1", None), ("${project.version}", None)]
)
def test_where_no_version_can_disagree_the_name_of_a_module_is_enough(wanted, version):
    files = {
        "a/pom.xml": pom("a", uses("b", wanted), version=version),
        "b/pom.xml": pom("b", version=version),
    }
    assert edges(files | {"pom.xml": pom("top", modules("a", "b"))}) == ["a>b runtime"]


def test_a_parent_from_a_registry_may_supply_another_version():
    graph = graph_of(reactor(uses("b", None), top=parent("outside")))
    assert (graph.edges, graph.unknown) == ([], {"a": "a/pom.xml"})


def test_projects_that_are_built_apart_meet_only_in_a_snapshot():
    def apart(version):
        return {"a/pom.xml": pom("a", uses("b", version)), "b/pom.xml": pom("b", version=version)}

    assert edges(apart("1-SNAPSHOT")) == ["a>b runtime"]
    assert commands(apart("1-SNAPSHOT")).check == "(cd b && mvn --batch-mode package)"
    graph = graph_of(apart("1"))
    assert (graph.edges, graph.unknown) == ([], {"a": "a/pom.xml"})


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (uses("${unset}"), "gives its property a value"),
        (uses("b", "${unset}"), "do not settle its version"),
        (uses("b", None) + imports("outside"), "do not settle its version"),
        (uses("b", "${x}") + "<properties><x>${y}</x><y>${x}</y></properties>", "do not settle its version"),
        (modules("${unset}"), "is left out"),
        ("<packaging>eclipse-plugin</packaging>", "Tycho"),
        (tag("mixins", tag("mixin", named("m"))), "mixin"),
    ],
    ids=lambda value: "",
)
def test_what_may_hide_a_dependency_is_a_gap(body, cause):
    graph = graph_of(reactor("\n\n" + body))
    [warning] = graph.warnings
    assert (graph.edges, graph.unknown, warning.line) == ([], {"a": "a/pom.xml"}, 3)
    assert cause in warning.message


def test_a_broken_pom_hides_what_its_heirs_inherit():
    graph = graph_of(reactor() | {"pom.xml": "<project>\n<modules>"})
    assert graph.unknown == dict.fromkeys(["", "a", "b"], "pom.xml")


def test_listed_modules_without_a_pom():
    graph = graph_of(
        {"pom.xml": pom("top", modules("a", "gone", "sub", "../out")), "a/A.java": "", "sub": ""}
    )
    assert ([package.path for package in graph.packages], list(graph.unknown)) == (["", "a"], ["a"])
    assert [warning.message.split(",")[0] for warning in graph.warnings] == [
        "the module a has no pom.xml",
        "this leads to gone",
    ]


def test_cycles_and_expansion_bombs_end():
    bomb = "".join(tag(f"p{n}", f"${{p{n + 1}}}" * 9) for n in range(60))
    files = reactor(
        modules("..", ".") + uses("x", "${p0}") + uses("b", "${p0}"), tag("properties", bomb, "<p60>x</p60>")
    )
    files["pom.xml"] = files["pom.xml"].replace(
        "</modules>", "<module>c</module><module>d</module></modules>"
    )
    for own, other in ("cd", "dc"):
        files[f"{own}/pom.xml"] = pom(own, parent(other, path=f"../{other}"), imports(other), uses("b", None))
    assert sorted(graph_of(files).unknown) == ["a", "c", "d"]


def test_which_unlisted_poms_are_packages():
    kept = ["a/extra", "samples/one"]
    passed_over = ["src/it/x", "a/src/test/resources/x", "it/x", "a/target/x", "x/archetype-resources"]
    files = reactor() | {f"{directory}/pom.xml": pom("x") for directory in kept + passed_over}
    assert packages(files) == sorted(["", "a", "b", *kept])


def test_aggregators_and_the_wrapper_are_reserved():
    files = reactor(modules("x")) | {"a/x/pom.xml": pom("x", parent("a")), "mvnw": "", ".mvn/jvm.config": ""}
    spec = proposal_of(files).spec
    assert [pattern.text for pattern in spec.reserved] == [".mvn", "a/pom.xml", "mvnw", "pom.xml"]
    assert (edges(files), spec.discard) == ([], ())


def test_artifacts():
    files = reactor(tag("build", tag("directory", "${project.basedir}/../out/${project.artifactId}")))
    assert graph_of(files).outputs == {"target": [""], "out/a": ["a"], "b/target": ["b"]}


def commands(files):
    return propose_commands(tree_of(files), graph_of(files), [])[0]


@pytest.mark.parametrize(
    ("script", "settings", "program"),
    [
        ("#!/bin/sh\n", True, "sh ./mvnw"),
        ("#!/usr/bin/env bash\n", True, "bash ./mvnw"),
        ("#!/bin/sh\r\n", True, "mvn"),
        ("#!/bin/sh\n", False, "mvn"),
    ],
)
def test_the_wrapper_is_used_if_it_can_work(script, settings, program):
    files = reactor() | {"mvnw": script} | ({".mvn/wrapper/maven-wrapper.properties": ""} if settings else {})
    assert commands(files) == (None, None, f"{program} --batch-mode package")


@pytest.mark.parametrize(
    ("wanted", "inside", "outside"),
    [
        ("1.0", "1.0", "1.0.1 1.0-SNAPSHOT"),
        ("[1.0]", "1 1.0.0 1.0.Final", "1.0.1 1.0-rc1"),
        ("[1.0,2.0)", "1.0 1.10 2.0-SNAPSHOT 2.0-M1", "1.0-SNAPSHOT 2.0.0"),
        ("(,1.0], [1.2,)", "0.9 1.0 1.2 10", "1.1 1.0-sp1"),
        ("(1.0-beta2,1.0-rc1]", "1.0-beta10 1.0-CR1", "1.0-beta-2 1.0-alpha9 1.0-SNAPSHOT"),
    ],
)
def test_ranges(wanted, inside, outside):
    assert [v for v in f"{inside} {outside}".split() if accepts(wanted, v)] == inside.split()
