name: platforms

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Build with this system's own compiler
        run: |
          python -m venv .venv
          scripts=$(python -c 'import os; print(os.path.abspath(".venv/Scripts" if os.name == "nt" else ".venv/bin"))')
          "$scripts/python" -m pip install -e ".[dev]"
          echo "$scripts" >> "$GITHUB_PATH"
      - run: python tools/java_build.py test
      - run: python -m pytest -q -rs --platform-tests --numprocesses 2
