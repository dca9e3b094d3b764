# Builds the wheel and the npm package for each platform. For a version's tag, it also publishes the
# wheels, through a trusted publisher that the project must first set up, and attaches all the packages
# to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - run: rustup default 1.95.0
      - name: Build
        run: |
          binary=$(.ci/binary)
          .ci/wheel wheels "$binary"
          .ci/npm npm "$binary"
      - name: Try the wheel
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install wheels/*.whl
          cd "$RUNNER_TEMP"
          venv/bin/folkmoot init starter
          venv/bin/python -c 'import folkmoot; print(folkmoot.load("starter").run_sync().answer)'
      - name: Name the npm package after its platform
        run: mv npm/*.tgz "npm/folkmoot-$(node --print 'process.platform + "-" + process.arch').tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.runner }}
          path: |
            wheels
            npm

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Check that the tag is the version
        run: ls wheels/folkmoot-"${GITHUB_REF_NAME#v}"-*.whl
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" wheels/* npm/*
        env:
          GH_TOKEN: ${{ github.token }}
