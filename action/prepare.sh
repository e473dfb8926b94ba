#!/bin/bash
# The first step of action.yml: whether python3 will do, and the name by which this job knows its cache and its comment.
set -euo pipefail

if python3 -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    echo "python=python3"
fi >>"$GITHUB_OUTPUT"

# The jobs of a matrix all have one GITHUB_JOB.
printf '%s\n' "$GITHUB_WORKFLOW" "$GITHUB_JOB" "$RUNNER_OS" "$RUNNER_ARCH" "$MATRIX" "$CONFIG" "$SCENARIOS" |
    git hash-object --stdin | sed 's/^/key=abtest-/' >>"$GITHUB_OUTPUT"
