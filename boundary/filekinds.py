"""What a file is, by its name alone."""

import re

from boundary.manifests import ECOSYSTEMS

_PROSE = (".md", ".mdx", ".markdown", ".rst", ".adoc")
_CODE = (
    *(suffix for ecosystem in ECOSYSTEMS.values() for suffix in ecosystem.source_suffixes),
    *(".pyi", ".pyx", ".c", ".h", ".cc", ".cpp", ".hpp", ".m", ".swift", ".zig", ".java", ".kt", ".scala"),
    *(".cs", ".fs", ".rb", ".php", ".ex", ".exs", ".erl", ".hs", ".lua", ".sh", ".sql", ".proto"),
    *(".clj", ".cljs", ".cljc", ".ml", ".jl", ".pl", ".pm", ".r", ".R", ".groovy", ".elm", ".nim", ".cr"),
    *(".css", ".scss", ".less", ".html"),
)
_MANIFESTS = frozenset(name for e in ECOSYSTEMS.values() for name in (e.manifest, *e.workspace_files))
# Of packages that `plan` does not read.
_OTHER_MANIFESTS = re.compile(
    r"pom\.xml|(build|settings)\.gradle(\.kts)?|build\.sbt|setup\.(py|cfg)|Gemfile|composer\.json|mix\.exs"
    r"|Package\.swift|deps\.edn|project\.clj|.+\.(gemspec|cabal|[cf]sproj)"
)


def is_prose(path: str) -> bool:
    return path.endswith(_PROSE)


def is_code(path: str) -> bool:
    return path.endswith(_CODE)


def is_manifest(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in _MANIFESTS or bool(_OTHER_MANIFESTS.fullmatch(name))


def is_code_or_manifest(path: str) -> bool:
    return is_code(path) or is_manifest(path)
