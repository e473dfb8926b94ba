name: abtest
description: Fail a pull request that makes the program slower. Check out with fetch-depth 0 first.
inputs:
  base:
    description: The commit to compare with. The config and its files are taken from it.
    default: ${{ github.event.pull_request.base.sha }}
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
outputs:
  status:
    description: abtest's exit status.
    value: ${{ steps.compare.outputs.status }}
  reports:
    description: A folder with report.json, report.md, report.xml and report.html.
    value: ${{ steps.compare.outputs.reports }}
runs:
  using: composite
  steps:
    - name: Install abtest
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/abtest-venv"
        "$RUNNER_TEMP/abtest-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Restore builds
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/abtest/cache
        key: abtest-${{ runner.os }}-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: abtest-${{ runner.os }}-${{ github.job }}-
    - name: Compare
      id: compare
      shell: bash
      # Inputs reach the shell as variables, never as part of its text.
      env:
        BASE: ${{ inputs.base }}
        CONFIG: ${{ inputs.config }}
        SCENARIOS: ${{ inputs.scenarios }}
        THRESHOLD: ${{ inputs.threshold }}
        BUDGET: ${{ inputs.budget }}
        WHERE: ${{ inputs.runner }}
        UNDECIDED: ${{ inputs.undecided }}
      run: bash "$GITHUB_ACTION_PATH/action/compare.sh" "$RUNNER_TEMP/abtest-venv/bin/abtest"
    - name: Save builds
      if: ${{ !cancelled() }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/abtest/cache
        key: abtest-${{ runner.os }}-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}
