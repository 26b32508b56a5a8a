# Runs .ci/run on every change. A tag such as v1.2.3 also gets a release, with an archive and a wheel for each target.
name: CI

on:
  push:
    branches: [main]
    tags: ["v[0-9]*"]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        # The tests clone this checkout, and cargo cannot install from a shallow one.
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: .ci/run

  pack:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      matrix:
        # Each builds for itself, since training runs the binary.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    # A target that has never been run must not hold back the release; see docs/install.md.
    continue-on-error: ${{ matrix.runner != 'ubuntu-22.04' }}
    timeout-minutes: 90
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with: {fetch-depth: 0, persist-credentials: false}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component llvm-tools
      - name: Check that the tag is the crate's version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: pipx install 'maturin>=1.9,<2'
      - run: scripts/release
      - run: .ci/check-packages dist
      - if: matrix.runner == 'ubuntu-22.04'
        uses: mamba-org/setup-micromamba@v2
      - if: matrix.runner == 'ubuntu-22.04'
        name: Run the suite against the packed binary
        run: |
          export RENDER_TOOLS=$RUNNER_TEMP/tools RENDER_BINARY=$RUNNER_TEMP/render
          .ci/install-tools "$RENDER_TOOLS"
          tar -xzf dist/*.tar.gz -C "$RUNNER_TEMP" --strip-components 1
          .ci/test-with-tools --test cli --test cluster
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  release:
    needs: pack
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    # The only job that may write, and it runs none of the repository's code.
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v5
        with: {path: dist, merge-multiple: true}
      - name: Attach the files to the tag's release
        run: |
          if gh release view "$GITHUB_REF_NAME" >/dev/null; then
            gh release upload "$GITHUB_REF_NAME" dist/* --clobber
          else
            gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
          fi
