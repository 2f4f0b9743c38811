name: frisk
description: Vet MCP servers in a sandbox, and fail the job on a poisoned or changed one.
branding:
  icon: shield
  color: purple

inputs:
  command:
    description: A server's command line or URL. Give this or `config`.
    default: ""
  config:
    description: A client's config file, such as .mcp.json.
    default: ""
  server:
    description: The one server of `config` to check.
    default: ""
  mode:
    description: "`scan`, or `verify` to compare with frisk.lock as well."
    default: scan
  fail-on:
    description: The lowest severity that fails the job.
    default: high
  baseline:
    description: A file of accepted findings.
    default: ""
  sarif:
    description: Where to write the SARIF report.
    default: frisk.sarif

outputs:
  verdict:
    description: pass, warn, fail or inconclusive.
    value: ${{ steps.frisk.outputs.verdict }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false
    - name: Install frisk
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/frisk"
        "$RUNNER_TEMP/frisk/bin/pip" install --quiet \
          -c "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - name: Allow the sandbox's user namespaces
      if: runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0
    - id: frisk
      name: Run frisk
      shell: bash
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SARIF: ${{ inputs.sarif }}
      run: '"$RUNNER_TEMP/frisk/bin/python" -I "$GITHUB_ACTION_PATH/action/run.py"'
