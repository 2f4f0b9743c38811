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
    description: A client's config file, such as .mcp.json, or `.` for all of the project's.
    default: ""
  server:
    description: The one server of `config` to check.
    default: ""
  mode:
    description: "`scan`; `verify` to compare with frisk.lock as well; `detonate` to call the tools and watch."
    default: scan
  fail-on:
    description: The lowest severity that fails the job. The default is the policy's, or else high.
    default: ""
  policy:
    description: The team's frisk.toml. Unless it is named here, only what tightens a scan applies.
    default: ""
  baseline:
    description: A file of accepted findings.
    default: ""
  sarif:
    description: Where to write the SARIF report.
    default: frisk.sarif
  capture:
    description: Where `detonate` writes the server's requests, with secrets masked.
    default: network.jsonl

outputs:
  verdict:
    description: pass, warn, fail or inconclusive.
    value: ${{ steps.frisk.outputs.verdict }}
  capture:
    description: The capture's path, if this run wrote one.
    value: ${{ steps.frisk.outputs.capture }}

runs:
  using: composite
  steps:
    - uses: astral-sh/setup-uv@v7
      with:
        version: "0.13.15"
        enable-cache: false
        ignore-empty-workdir: true
    # uv's Python needs no shared library, and the job's own Python stays as it is.
    - name: Install frisk
      shell: bash
      env:
        UV_PYTHON: "3.13"
        UV_PYTHON_PREFERENCE: only-managed
      # The folder is changed so that uv reads no settings from the code under test.
      run: |
        cd "$GITHUB_ACTION_PATH"
        uv venv --quiet --clear "$RUNNER_TEMP/frisk"
        uv pip install --quiet --python "$RUNNER_TEMP/frisk/bin/python" -c constraints.txt .
    - id: frisk
      name: Run frisk
      shell: bash
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_CAPTURE: ${{ inputs.capture }}
      run: '"$RUNNER_TEMP/frisk/bin/python" -I "$GITHUB_ACTION_PATH/action/run.py"'
