name: abtest
description: Fail a pull request that makes the program slower. Check out with fetch-depth 0 first.
inputs:
  base:
    description: The commit to compare with. The config and its files are taken from it.
    default: ${{ github.event.pull_request.base.sha || github.event.before }}
  config:
    description: The config's path in the repository.
    default: abtest.yaml
  scenarios:
    description: Names, separated by spaces. Default is all.
    default: ""
  threshold:
    description: The smallest slowdown that fails the job, in percent.
    default: "3"
  budget:
    description: A limit on measuring time.
    default: 10m
  runner:
    description: local or docker. Only local builds are cached between jobs.
    default: local
  undecided:
    description: What an undecided result does, pass or fail.
    default: pass
  comment:
    description: With true, one comment on the pull request is kept up to date. It needs the permission to write to pull requests.
    default: "false"
  token:
    description: For the comment.
    default: ${{ github.token }}
outputs:
  status:
    description: abtest's exit status.
    value: ${{ steps.compare.outputs.status }}
  reports:
    description: A folder with report.json, report.md, report.xml, report.html, report.bmf, report.bmf1 and report.bench.
    value: ${{ steps.compare.outputs.reports }}
runs:
  using: composite
  steps:
    - name: Prepare
      id: prepare
      shell: bash
      env:
        MATRIX: ${{ toJSON(matrix) }}
        CONFIG: ${{ inputs.config }}
        SCENARIOS: ${{ inputs.scenarios }}
      run: bash "$GITHUB_ACTION_PATH/action/prepare.sh"
    - name: Get a Python for abtest alone
      id: python
      if: ${{ !steps.prepare.outputs.python }}
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install abtest
      shell: bash
      env:
        PYTHON: ${{ steps.prepare.outputs.python || steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/abtest-venv"
        "$RUNNER_TEMP/abtest-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Restore builds
      id: restore
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/abtest/cache
        key: ${{ steps.prepare.outputs.key }}-${{ github.sha }}
        restore-keys: ${{ steps.prepare.outputs.key }}-
    - name: Compare
      id: compare
      shell: bash
      # Inputs reach the shell as variables, never as part of its text.
      env:
        BASE: ${{ inputs.base }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha }}
        CONFIG: ${{ inputs.config }}
        SCENARIOS: ${{ inputs.scenarios }}
        THRESHOLD: ${{ inputs.threshold }}
        BUDGET: ${{ inputs.budget }}
        WHERE: ${{ inputs.runner }}
        UNDECIDED: ${{ inputs.undecided }}
      run: bash "$GITHUB_ACTION_PATH/action/compare.sh" "$RUNNER_TEMP/abtest-venv/bin/abtest"
    - name: Comment
      if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number }}
      shell: bash
      env:
        TOKEN: ${{ inputs.token }}
        KEY: ${{ steps.prepare.outputs.key }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        REPORTS: ${{ steps.compare.outputs.reports || runner.temp }}
      run: '"$RUNNER_TEMP/abtest-venv/bin/python" -I "$GITHUB_ACTION_PATH/action/comment.py"'
    # Only a branch's cache serves other pull requests. So a pull request saves one only if it had to start cold.
    - name: Save builds
      if: >-
        ${{ !cancelled() && steps.restore.outputs.cache-hit != 'true'
        && !(github.event.pull_request.number && steps.restore.outputs.cache-matched-key) }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/abtest/cache
        key: ${{ steps.prepare.outputs.key }}-${{ github.sha }}
