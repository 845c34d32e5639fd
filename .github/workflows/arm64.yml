# The demo and the C++ cases on arm64 machines. `.ci/run` has the whole suite, for Debian.
name: arm64

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  cases:
    strategy:
      fail-fast: false
      matrix:
        # torch's wheels need macOS 14 or glibc 2.28.
        runner: [macos-15, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}

      # These tests parse C++ and compile nothing, so they need no compiler and no browser. Of torch
      # they only read the headers, so its dependencies, which on Linux include CUDA, are left out.
      - name: Install
        run: |
          torch=$(grep -o '"torch==[^"]*' pyproject.toml | tr -d '"')
          python -m venv .venv
          .venv/bin/pip install --quiet --editable . pytest pytest-xdist
          .venv/bin/pip install --quiet --no-deps "$torch"

      - name: Demo
        run: make demo

      - name: C++ cases
        run: .venv/bin/pytest -n auto test/runtimes/lite/link/test_cases.py test/runtimes/lite/link/test_kept.py
