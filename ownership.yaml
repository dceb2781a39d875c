version: 1

owners:
  boundary:
    paths: [boundary]
  supervisor:
    paths: [supervisor, schemas]
    depends_on: [boundary]
  tests:
    paths: [tests, fixtures, benchmarks]
    depends_on: [boundary, supervisor]
  docs:
    paths: [docs, README.md]

reserved:
  - pyproject.toml
  - requirements-dev.txt
  - MANIFEST.in
  - LICENSE
  - Makefile
  - .ci
  - .gitignore
  - action.yml
  - .pre-commit-hooks.yaml

check: make lint test
