version: 1

owners:
  boundary:
    paths: [boundary, tests/boundary, tests/plan, fixtures/manifests]
  supervisor:
    paths: [supervisor, tests, fixtures]
    depends_on: [boundary]
  benchmarks:
    paths: [benchmarks]
    depends_on: [supervisor]
  docs:
    paths: [docs, README.md]

reserved: [pyproject.toml, requirements-dev.txt, Makefile, .ci, .gitignore]

check: make lint test
