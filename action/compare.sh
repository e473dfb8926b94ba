#!/bin/bash
# The measuring step of action.yml. Its arguments are the command that starts abtest.
set -euo pipefail
export ABTEST_HOME=$RUNNER_TEMP/abtest

base=$(git rev-parse --verify --quiet --end-of-options "$BASE^{commit}") || {
    echo "::error::The base commit is not in this clone. Set fetch-depth: 0 on the checkout, and base outside a pull request."
    exit 2
}

# GitHub merges the pull request into the target branch as that is now, and the event's base.sha can be older.
if [[ ${GITHUB_REF:-} == refs/pull/*/merge && $BASE == "${EVENT_BASE:-$BASE}" ]] &&
    [ "$(git rev-parse HEAD)" = "${GITHUB_SHA:-$(git rev-parse HEAD)}" ] &&
    git rev-parse --verify --quiet HEAD^2 >/dev/null; then
    base=$(git rev-parse HEAD^1)
fi

# A pull request must not choose how it is judged. `git archive` would leave out export-ignore files.
work=$(mktemp -d "$RUNNER_TEMP/abtest-job.XXXXXX")
GIT_INDEX_FILE=$work/index git read-tree "$base"
GIT_INDEX_FILE=$work/index git checkout-index --all --prefix="$work/base/"
mkdir "$work/reports"

options=(--squash --gate "--config=$work/base/$CONFIG" "--threshold=$THRESHOLD" "--budget=$BUDGET" "--runner=$WHERE")
read -ra names <<<"$SCENARIOS"
for name in "${names[@]}"; do options+=("--scenario=$name"); done
for extension in json md xml html bmf bmf1 bench; do options+=("--output=$work/reports/report.$extension"); done

# A line of a build's log could read as a command to the Actions runner.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
echo "::stop-commands::$token"
status=0
"$@" compare "$base..HEAD" "${options[@]}" 2>&1 || status=$?
"$@" gc --max-size 2g 2>&1
echo "::$token::"

printf 'status=%s\nreports=%s\n' "$status" "$work/reports" >>"$GITHUB_OUTPUT"
if [ -f "$work/reports/report.md" ]; then
    cat "$work/reports/report.md"
else
    echo "abtest could not judge this change. The job's log says why."
fi >>"$GITHUB_STEP_SUMMARY"
[ "$status:$UNDECIDED" = 3:pass ] || exit "$status"
