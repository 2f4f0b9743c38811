name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # Ubuntu 24.04 denies user namespaces, so this first run is under Landlock.
      - run: make demo
      - name: Allow user namespaces on this throw-away runner
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test

  # What needs no sandbox, on every system. On macOS the demo also runs, under Seatbelt.
  portable:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install -c constraints.txt . pytest
      - run: python -m pytest --confcutdir tests/portable -o addopts= tests/portable
      - if: runner.os == 'macOS'
        run: make demo

  # The Action as a user has it: on a plain runner, and in a job's container.
  action:
    runs-on: ubuntu-24.04
    container: ${{ matrix.container }}
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        container: ["", "python:3.13"]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: frisk
        uses: ./
        with:
          command: python3 examples/poisoned_server.py
          fail-on: critical
      - env:
          VERDICT: ${{ steps.frisk.outputs.verdict }}
        run: test "$VERDICT" = fail

  workflows:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.11
