# SPDX-License-Identifier: GPL-2.0-only OR MIT
name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The lab makes sandboxes of its own.
    container:
      image: debian:13
      options: --privileged
    steps:
      - run: apt-get update && apt-get install -y ca-certificates git make
      - uses: actions/checkout@v4
      - run: make lint
      - run: make test

  packages:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: debian12, image: 'debian:12', format: deb}
          - {name: debian13, image: 'debian:13', format: deb}
          - {name: ubuntu24.04, image: 'ubuntu:24.04', format: deb}
          - {name: ubuntu26.04, image: 'ubuntu:26.04', format: deb}
          - {name: fedora, image: 'fedora:latest', format: rpm}
          - {name: arch, image: 'archlinux:base-devel', format: arch}
    container: ${{ matrix.image }}
    steps:
      - uses: actions/checkout@v4
      - run: .github/package-cycle ${{ matrix.format }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: build/packages
          if-no-files-found: error

  flake:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: cachix/install-nix-action@v31
      - run: nix flake check --no-write-lock-file --print-build-logs

  container:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: docker build -f packaging/Containerfile -t tbv .
      - run: docker run --rm tbv tbv --help

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [test, packages, flake, container]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - name: The tag names this version
        run: test "$GITHUB_REF_NAME" = "v$(cat VERSION)"
      - run: make dist
      - uses: actions/download-artifact@v4
        with:
          path: build/artifacts
      - name: Put the distribution into each file's name
        run: |
          for file in build/artifacts/*/*; do
            cp "$file" "build/packages/$(basename "$(dirname "$file")")-$(basename "$file")"
          done
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes build/packages/*
        env:
          GH_TOKEN: ${{ github.token }}
