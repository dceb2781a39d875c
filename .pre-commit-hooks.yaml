- id: supervise-audit
  name: supervise audit
  description: Refuses a commit that changes paths outside its scope.
  entry: supervise audit --staged
  language: python
  # pre-commit's list of files leaves out deletions.
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
