# Builds the wheels and the npm tarballs for Linux and macOS, tries each, and attaches them to a tag's release.
# It publishes to no package index.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup update stable && scripts/precompile --release
      # On Linux this builds in a container with an old C library, so that the binary runs on older systems too.
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist -- --cfg precompiled
          manylinux: "2_28"
          rust-toolchain: stable
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          parity run claw --seal off
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  release:
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          pattern: wheel-*
          merge-multiple: true
          path: dist
      - run: python3 scripts/pack_npm.py dist
      - name: Try the npm packages
        run: |
          mkdir "$RUNNER_TEMP/project" && cd "$RUNNER_TEMP/project"
          npm install "$GITHUB_WORKSPACE"/dist/parity-harness-[0-9]*.tgz "$GITHUB_WORKSPACE"/dist/parity-harness-linux-x64-*.tgz
          npx parity run claw --seal off
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
      - if: github.ref_type == 'tag'
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
