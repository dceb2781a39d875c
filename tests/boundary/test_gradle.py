import pytest

from boundary.commands import propose_commands
from boundary.rootfiles import lock_files, shared_configuration
from tests.boundary.trees import graph_of, tree_of

THREE = {"settings.gradle": "include 'a', 'b', 'c'", "a/build.gradle": "", "b/build.gradle": "", "c/x": ""}
USES_B = "dependencies { api project(':b') }"
GRADLE = "gradle --no-daemon --console=plain"


def read(files):
    graph = graph_of(files)
    edges = " ".join(sorted({f"{edge.source or '.'}>{edge.target or '.'}" for edge in graph.edges}))
    return graph, edges, [(warning.file, warning.line) for warning in graph.warnings]


def with_script(name, text):
    """Three projects, of which `a` has this script."""
    return {path: content for path, content in THREE.items() if path != "a/build.gradle"} | {name: text}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("gradle", "include([':app', 'lib'] as String[])\nproject(':lib').projectDir = file('libs/one')"),
        (
            "gradle",
            "def all = ['app']\nall << 'lib'\ninclude(*all)\n"
            "findProject(':lib')?.projectDir = 'libs/one' as File",
        ),
        (
            "gradle",
            "[app: 'app', lib: 'libs/one'].each { n, d -> include n; project(\":$n\").projectDir = file(d) }",
        ),
        (
            "gradle",
            "include 'app'\nfile('libs').eachDir { include 'lib'; project(':lib').setProjectDir(it) }",
        ),
        (
            "gradle",
            "include 'app', 'one'\nproject(':one').with { projectDir = file('libs/one'); name = 'lib' }",
        ),
        ("gradle", "apply from: 'more.gradle'\nadd 'app', 'app'\nadd 'lib', \"$rootDir/libs/one\""),
        (
            "gradle.kts",
            'include("app")\nif (System.getenv("X") != null) include("lib")\n'
            'project(":lib").projectDir = rootDir.resolve("libs/one")',
        ),
        (
            "gradle.kts",
            'mapOf("app" to "app", "lib" to "libs/one").forEach { (name, folder) ->\n'
            'include(name)\nproject(":$name").projectDir = File(settingsDir, folder) }',
        ),
        (
            "gradle.kts",
            "class In(val top: String) { operator fun String.unaryPlus() { include(this)\n"
            'project(":$this").projectDir = file(top) } }\n'
            "fun at(top: String, block: In.() -> Unit) = In(top).block()\n"
            'at("app") { +"app" }\nat("libs/one") { +"lib" }',
        ),
    ],
)
def test_settings_that_are_certain_are_followed(name, settings):
    files = {
        f"settings.{name}": settings,
        "more.gradle": "ext.add = { name, folder -> include name; "
        "project(':' + name).projectDir = file(folder) }",
        "app/build.gradle": "dependencies { api project(':lib') }",
        "libs/one/src/A.java": "",
    }
    assert read(files)[1:] == ("app>libs/one", [])


def test_a_flat_project_lies_beside_the_root():
    files = {"top/settings.gradle": "includeFlat 'a', 'b'", "a/build.gradle": USES_B, "b/build.gradle": ""}
    assert read(files)[1:] == ("a>b", [])


def test_scripts_may_be_named_after_their_projects():
    settings = """include("a", "b")
    rootProject.children.forEach {
        it.buildFileName = "${it.name}.gradle"
        if (!it.buildFile.isFile) it.buildFileName = "${it.name}.gradle.kts"
    }"""
    files = {"a/a.gradle.kts": 'dependencies { api(project(":b")) }', "b/b.gradle": ""}
    assert read(files | {"settings.gradle.kts": settings})[1:] == ("a>b", [])


@pytest.mark.parametrize(
    ("settings", "edges"),
    [
        ("\nfile('list').readLines().each { include it }", "a>b"),
        ('\nsomePlugin.names.each { include it; project(":$it").projectDir = locate(it) }', ""),
        ("\ndef calledByAPlugin(name) { include name }", "a>b"),
        ("\ninclude('a'", "a>b"),
    ],
)
def test_computed_settings_leave_each_script_a_package_with_a_gap(settings, edges):
    files = {
        "settings.gradle": settings,
        "a/build.gradle": USES_B,
        "b/build.gradle": "",
        "b/in/build.gradle": "",
    }
    graph, found, warnings = read(files | {"b/src/test/sample/build.gradle": "", "buildSrc/build.gradle": ""})
    assert [package.path for package in graph.packages] == sorted(graph.unknown) == ["a", "b", "b/in"]
    assert (found, set(warnings)) == (edges, {("settings.gradle", 2)})


@pytest.mark.parametrize(
    ("script", "edges"),
    [
        ("dependencies { api project(':b'), project(':c') }", "a>b a>c"),
        ("def f() { for (n in [':b']) { return n }; ':c' }\ndependencies { api project(f()) }", "a>b"),
        ("dependencies.api(project(':b'))", "a>b"),
        ("dependencies { ['b', 'c'].each { api project(\":$it\") } }", "a>b a>c"),
        ("dependencies { testImplementation project(':b').sourceSets.test.output }", "a>b"),
        ("def used = project(':b')\ndependencies { api used }", "a>b"),
        ("if (hasProperty('x')) { dependencies { api project(':b') } }", "a>b"),
        ("if (name == 'x') { dependencies { api project(':b') } }", ""),
        ("def p = ~/['{]/\ndef half = 4 / 2\n" + USES_B, "a>b"),
        ("dependencies { api rootProject.ext.libraries.guava, \"x:y:${project(':b').version}\" }", ""),
        ("dependencies { api rootProject.files('x.jar'), someVersion('x') }", ""),
        ("shadowJar { dependencies { exclude(project(':b')) } }", ""),
        ("apply from: 'https://example.test/x.gradle'", ""),
        (USES_B + "\njar { from project(':b').jar }", "a>b"),
        ("android { targetProjectPath = ':b' }", "a>b"),
        (
            "configurations.all { resolutionStrategy.dependencySubstitution {\n"
            "substitute module('x:y') using project(':b') } }\ndependencies { api 'x:y:1' }",
            "a>b",
        ),
    ],
)
def test_what_a_script_declares(script, edges):
    assert read(THREE | {"a/build.gradle": script})[1:] == (edges, [])


@pytest.mark.parametrize(
    "script",
    [
        "dependencies {\napi project(System.getenv('X')) }",
        "dependencies {\napi project(':unlisted') }",
        "dependencies {\napi projects.unlisted }",
        "def path = ':b'; if (other) path = ':c'\ndependencies { api project(path) }",
        "dependencies { rootProject.subprojects.each { if (it.isPublished)\napi it } }",
        "dependencies { rootProject.subprojects.findAll { it.isPublished }.each {\napi it } }",
        "def f() { for (n in [':b']) { if (x) return n }; ':c' }\ndependencies { api project(f()) }",
        "\napply from: somewhere()",
        "\njar { from project(':b').sourceSets.main.output }",
        "\ntest.dependsOn ':b:jar'",
        "\nsomePlugin { bundle project(':b') }",
        "\ndependencies { api project(':b'",
        "\ndef text = 'not closed",
    ],
)
def test_what_may_hide_a_dependency_is_a_gap_and_no_edge(script):
    graph, edges, warnings = read(THREE | {"a/build.gradle": script})
    assert (edges, warnings, list(graph.unknown)) == ("", [("a/build.gradle", 2)], ["a"])


@pytest.mark.parametrize(
    ("root", "edges", "unknown"),
    [
        ("subprojects { if (name != 'b') { USES_B } }", "a>b c>b", ""),
        ("allprojects { if (path != ':c') return\nUSES_B }", "c>b", ""),
        ("configure(subprojects - project(':a')) { USES_B }", "c>b", ""),
        ("subprojects.each { p -> p.dependencies.add('api', project(':b')) }", "a>b c>b", ""),
        ("subprojects { plugins.withId('java') { USES_B } }", "a>b", ""),
        ("subprojects { afterEvaluate { if (plugins.hasPlugin('java-library')) { USES_B } } }", "a>b", ""),
        ("subprojects { if (isPublished(it)) { USES_B } }", "", "a c"),
        ("subprojects { if (isPublished(it)) return\nUSES_B }", "", "a c"),
        ("configure(chosenByAPlugin) { USES_B }", "", ". a b c"),
    ],
)
def test_the_root_declares_for_others(root, edges, unknown):
    files = {
        "build.gradle": root.replace("USES_B", USES_B),
        "a/build.gradle": "plugins { id 'java-library' }",
    }
    graph, found, _ = read(THREE | files)
    assert (found, " ".join(sorted(path or "." for path in graph.unknown))) == (edges, unknown)


@pytest.mark.parametrize(
    ("file", "source", "script"),
    [
        ("groovy/my.lib.gradle", USES_B, 'plugins { id("my.lib") }'),
        (
            "kotlin/my/lib.gradle.kts",
            'package my\ndependencies { "api"(project(":b")) }',
            'apply(plugin = "my.lib")',
        ),
        ("kotlin/Deps.kt", 'fun DependencyHandler.b() { add("api", project(":b")) }', "dependencies { b() }"),
        ("kotlin/Deps.kt", 'val DependencyHandler.b get() = project(":b")', "dependencies { api(b) }"),
        (
            "java/Lib.java",
            "public class Lib implements Plugin<Project> { @Override public void apply(Project p) {\n"
            'p.afterEvaluate(q -> q.getDependencies().add("api", q.project(":b"))); } }',
            "apply<Lib>()",
        ),
    ],
)
def test_build_src_declares_for_those_that_use_it(file, source, script):
    files = with_script("a/build.gradle.kts", script) | {f"buildSrc/src/main/{file}": source}
    graph, edges, warnings = read(files | {"buildSrc/build.gradle": ""})
    assert ([package.path for package in graph.packages], edges, warnings) == (["a", "b", "c"], "a>b", [])


@pytest.mark.parametrize(
    ("include", "library", "edges", "gaps"),
    [
        ("includeBuild 'lib'", "group = 'x'", "a>lib", 0),
        ("includeBuild 'lib'", "group = 'y'\ntask t { group = 'x' }", "", 0),
        ("includeBuild 'lib'", "group = computed()", "", 1),
        ("pluginManagement { includeBuild 'lib' }", "group = 'x'", "", 0),
        (
            "includeBuild('lib') { dependencySubstitution { "
            "substitute module('x:lib') using project(':') } }",
            "",
            "a>lib",
            0,
        ),
    ],
)
def test_an_included_build_takes_the_place_of_its_module(include, library, edges, gaps):
    files = {
        "settings.gradle": f"{include}\ninclude 'a'",
        "gradle/libs.versions.toml": "[libraries]\nour-lib = { group = 'x', name = 'lib' }",
        "a/build.gradle": "dependencies { api libs.our.lib }",
        "lib/build.gradle": library,
    }
    assert read(files)[1:] == (edges, [("a/build.gradle", 1)] * gaps)


@pytest.mark.parametrize(
    ("manifest", "packages"),
    [
        ({"pubspec.yaml": "name: app"}, 0),
        ({"package.json": {"dependencies": {"react-native": "1"}}}, 0),
        ({"package.json": {}}, 2),
    ],
)
def test_the_android_folder_of_an_app_framework_is_part_of_its_package(manifest, packages):
    android = {"settings.gradle": "include ':app'", "build.gradle": "", "app/build.gradle": ""}
    graph = graph_of(manifest | {f"android/{path}": text for path, text in android.items()})
    assert (sum(package.ecosystem == "gradle" for package in graph.packages), graph.warnings) == (
        packages,
        [],
    )


@pytest.mark.parametrize(
    "script",
    [
        "(" * 50_000,
        "x" + ".y" * 5000,
        "def f(n) { f(n + 1); f(n + 2) }\nf(1)",
        "def s = 'xx'\n" + "s = s + s\n" * 100,
        "def l = [1]\n" + "l = l + l\n" * 100,
        "def l = [1]\n" + "l = [l, l]\n" * 100 + 'l << l\ndependencies { api l; api l.flatten(); api "$l" }',
        "def l = [1]\n" + "l = [l, l]\n" * 100 + "project(l); new File(l)",
        "apply from: 'build.gradle'",
        "try (def a = open(); def b = open()) { f(a; b) }",
        "class A extends A {}\nnew A()",
    ],
    ids=lambda script: script[:20],
)
def test_odd_input_ends_and_leaves_the_other_projects_whole(script):
    assert read(THREE | {"a/build.gradle": script, "c/build.gradle": USES_B})[1] == "c>b"


@pytest.mark.parametrize("script", ["a/build.gradle", "a/build.gradle.kts"])
@pytest.mark.parametrize("path", ['":$name"', '":${name}"', '":" + name'])
def test_a_path_from_a_name_that_the_script_does_not_declare_is_a_gap(script, path):
    graph, edges, warnings = read(with_script(script, f"dependencies {{\napi(project({path})) }}"))
    assert (edges, warnings, graph.unknown) == ("", [(script, 2)], {"a": script})


def test_a_project_may_name_itself():
    script = """dependencies { testImplementation testFixtures(project(':a'))
    ['a', 'b'].each { name -> api project(":$name") } }"""
    assert read(with_script("a/build.gradle", script))[1:] == ("a>b", [])


def test_a_script_that_computes_without_end_is_a_gap():
    script = "def l = [1, 2, 3, 4, 5, 6, 7, 8]\n" + "l.each { " * 12 + "}" * 12
    graph, edges, _ = read(THREE | {"a/build.gradle": script, "c/build.gradle": USES_B})
    assert (edges, list(graph.unknown)) == ("c>b", ["a"])


def test_what_configures_the_build_is_reserved():
    shared = [
        "buildSrc/build.gradle",
        "gradle/libs.versions.toml",
        "gradle.properties",
        "gradlew",
        "config/x.gradle",
    ]
    files = THREE | dict.fromkeys(shared, "") | {"a/build.gradle": "apply from: '../config/x.gradle'"}
    files = {f"jvm/{path}": text for path, text in files.items()}
    reserved = ["buildSrc", "config/x.gradle", "gradle", "gradle.properties", "gradlew", "settings.gradle"]
    assert shared_configuration(tree_of(files), graph_of(files)) == [f"jvm/{path}" for path in reserved]


def test_each_project_builds_into_its_own_folder_and_all_share_a_cache():
    outputs = graph_of(THREE).outputs
    assert outputs == {".gradle": ["a", "b", "c"], "a/build": ["a"], "b/build": ["b"], "c/build": ["c"]}


@pytest.mark.parametrize(
    ("extra", "check"),
    [
        ([], None),
        (["a/src/main/A.java"], f"{GRADLE} test"),
        (["a/src/main/A.java", "gradlew"], f"{GRADLE} test"),
        (
            ["a/src/main/A.java", "gradlew", "gradle/wrapper/gradle-wrapper.jar"],
            "./gradlew --no-daemon --console=plain test",
        ),
        (["a/src/commonMain/A.kt"], f"{GRADLE} -Pkotlin.compiler.execution.strategy=in-process check"),
        (["my lib/src/test/A.java"], f"{GRADLE} -p './my lib' test"),
    ],
)
def test_the_proposed_check(extra, check):
    files = THREE | {"settings.gradle": "include 'a'\nincludeBuild 'my lib'"} | dict.fromkeys(extra, "")
    assert propose_commands(tree_of(files), graph_of(files), [])[0] == (None, None, check)


def test_lock_files_are_regenerated_by_their_projects():
    files = THREE | {"a/gradle.lockfile": "", "b/gradle.lockfile": ""}
    graph = graph_of(files)
    commands, _ = propose_commands(tree_of(files), graph, lock_files(graph))
    assert commands.regenerate == f"{GRADLE} --quiet :a:dependencies :b:dependencies --write-locks"
