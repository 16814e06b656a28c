# Installs impanel and runs its tests on the three systems. `.ci/run` holds the checks that need
# only one: lint, the lowest versions of the dependencies, and the deployment examples.
name: systems

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - name: Install the OpenMP library that LightGBM needs
        if: runner.os == 'macOS'
        run: brew install libomp
      - name: Install impanel as a user would
        run: python -m pip install .
      - name: Run the demo in the system's own shell and encoding
        run: impanel demo --time 10
      - name: Install what the tests need
        run: python -m pip install --editable ".[test]"
      - name: Run the tests
        run: python -m pytest -q -n auto --dist worksteal
        env:
          OMP_NUM_THREADS: "1"
          OPENBLAS_NUM_THREADS: "1"
          PYTHONUTF8: "1" # the tests write their tables without naming an encoding
