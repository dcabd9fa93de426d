# Builds the desktop application for each system. This workflow has not been run yet.
name: Bundles
on:
  workflow_dispatch:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - name: Install the system's libraries
        if: runner.os == 'Linux'
        run: python installer/start.py --version
      - name: Install Inno Setup
        if: runner.os == 'Windows'
        run: choco install innosetup --no-progress
      - run: python -m pip install --constraint constraints.txt ".[bundle]"
      - run: python installer/bundle.py
      - run: dist/TEQA/teqa analyze resources/demo --json
      - uses: actions/upload-artifact@v4
        with:
          name: TEQA-${{ runner.os }}
          path: dist/TEQA-*
