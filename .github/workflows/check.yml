name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  everything:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: bash .ci/run

  systems:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install as a user without a compiler would
        run: python -m pip install --only-binary ":all:" ".[app]"
      - name: Use it
        run: |
          auricle transcribe examples/interview.flac --model base --diarizer slow-head -o out
          auricle convert out/interview.json -o out -f all --audio examples/interview.flac
          auricle denoise examples/interview.flac -o out
          grep bakery out/interview.txt
      - name: Install the development tools
        run: python -m pip install -c constraints.txt -e ".[dev]"
      - run: mypy
      - run: pytest -m "not slow" tests/{app,audio,base,editing,formats,server,transcript}
