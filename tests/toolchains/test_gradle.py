"""Gradle itself confirms the graph of a fixture."""

from tests.boundary.test_manifests import fixture_files
from tests.boundary.trees import graph_of

# Resolves what each project declares, so that an included build takes the place of its module.
PRINT_EDGES = """
gradle.projectsEvaluated { build ->
    if (build.parent) return
    def place = { build.rootProject.relativePath(it) }
    build.rootProject.tasks.register('edges') {
        doLast {
            project.subprojects.each { user ->
                def declared = user.configurations.collectMany { it.dependencies }*.copy()
                def all = user.configurations.detachedConfiguration(*declared)
                all.incoming.resolutionResult.root.dependencies.each { found ->
                    def id = found.hasProperty('selected') ? found.selected.id : null
                    if (id instanceof ProjectComponentIdentifier) {
                        def other = build.includedBuilds.find { ":$it.name" == id.build.buildPath }
                        def used = other ?: project.project(id.projectPath)
                        if (used != user) println "edge ${place(user.projectDir)} ${place(used.projectDir)}"
                    }
                }
            }
        }
    }
}
"""


def test_gradle_finds_the_same_edges_in_the_groovy_fixture(checkout):
    checkout.env["GRADLE_USER_HOME"] = str(checkout.home / ".gradle")  # Java does not look at HOME
    files = fixture_files("gradle-groovy")
    checkout.write({path: data.decode() for path, data in files.items()} | {"edges.gradle": PRINT_EDGES})
    printed = checkout.sh("gradle --offline --no-daemon --quiet -I edges.gradle edges")
    edges = {tuple(line.split()[1:]) for line in printed.splitlines() if line.startswith("edge ")}
    assert edges == {(edge.source, edge.target) for edge in graph_of(files).edges}
