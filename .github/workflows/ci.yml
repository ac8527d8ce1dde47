name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        include:
          - command: .ci/run
          - command: scripts/release && scripts/check-release
            packages: release
          - command: scripts/test-aarch64 && scripts/release aarch64
            packages: release-aarch64
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: debian:12
      # The tests open perf events and make namespaces.
      options: --privileged --init
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends git ca-certificates bzip2
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: git config --global safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: ${{ matrix.command }}
      - uses: actions/upload-artifact@v4
        if: matrix.packages
        with:
          name: ${{ matrix.packages }}
          path: build/${{ matrix.packages }}
