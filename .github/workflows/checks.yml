name: Checks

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

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # .ci/run installs Debian's packages; Ubuntu's Chromium is only a snap.
    container: node:22-bookworm
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Prepare the container
        run: |
          apt-get -qq update && apt-get -qq install --no-install-recommends python3-pip python3-venv
          git config --global --add safe.directory '*'
      - run: bash .ci/run

  desktop:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
        # Blender 4 and Blender 5.
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      UV_PYTHON: ${{ matrix.python }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - name: Install uv and the test tools
        run: |
          python -m pip install "$(grep -oE '"uv==[0-9.]+' pyproject.toml | tr -d '"')"
          npm install --no-package-lock --no-audit --no-fund
      - run: uv run pytest -rs --durations=10
      - name: Take the zip from Set Up to a validated GLB
        if: ${{ !cancelled() }}
        run: uv run python -m tests.packaging.main_job "$RUNNER_TEMP/job"
