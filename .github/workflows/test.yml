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
    timeout-minutes: 20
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
      # Ubuntu 24.04's AppArmor denies the user namespaces that both Linux sandboxes need.
      - name: Allow user namespaces on this throw-away runner
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make demo
      - run: make test
