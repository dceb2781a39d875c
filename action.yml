name: supervise audit
description: Fails when a branch changes paths outside its scope, and annotates them.

inputs:
  base:
    description: The revision that the branch will be merged into. By default, the pull request's target.
    default: ""
  head:
    description: Where the range ends.
    default: HEAD
  owners:
    description: The owners whose paths may change, one on each line.
    default: ""
  paths:
    description: More patterns that may change, one on each line.
    default: ""
  allow-reserved:
    description: Whether reserved and unowned paths, and ownership.yaml, may change; true or false.
    default: "false"
  sarif-file:
    description: Where to write the findings as SARIF too.
    default: ""
  python:
    description: The Python to install with, 3.11 or later.
    default: python3

# Inputs reach the shell as variables only, so that they stay text.
runs:
  using: composite
  steps:
    - name: Install supervise
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        # -I keeps the modules of the branch under audit from being imported.
        "$PYTHON" -I -m venv "$RUNNER_TEMP/supervise"
        "$RUNNER_TEMP/supervise/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Audit
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        HEAD: ${{ inputs.head }}
        OWNERS: ${{ inputs.owners }}
        PATHS: ${{ inputs.paths }}
        ALLOW_RESERVED: ${{ inputs.allow-reserved }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        if [ -z "$BASE" ] && [ -z "${GITHUB_BASE_REF:-}" ]; then
          echo "::error::This is no pull request, so set the input 'base'."
          exit 2
        fi
        audit=("$RUNNER_TEMP/supervise/bin/supervise" audit)
        audit+=("--base=${BASE:-origin/$GITHUB_BASE_REF}" "--head=$HEAD")
        while read -r line; do
          [ -z "$line" ] || audit+=("--owner=$line")
        done <<< "$OWNERS"
        while read -r line; do
          [ -z "$line" ] || audit+=("--paths=$line")
        done <<< "$PATHS"
        case "$ALLOW_RESERVED" in
          true) audit+=(--allow-reserved) ;;
          false) ;;
          *) echo "::error::Set the input 'allow-reserved' to true or false."; exit 2 ;;
        esac
        if [ -n "$SARIF_FILE" ]; then
          report=$("${audit[@]}" --format sarif) || [ $? = 1 ] || exit 2
          # The branch under audit may have put a link there.
          rm -f -- "$SARIF_FILE"
          printf '%s\n' "$report" > "$SARIF_FILE"
        fi
        "${audit[@]}" --format github
