name: ci

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
        fetch-depth: 0 # The API check reads the released commit.
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
        cache-dependency-path: '**/go.sum'
    # With micromamba, the test tools are the pinned builds and need no compiling.
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - uses: actions/cache@v4
      with:
        path: |
          .tools/bin
          .tools/pins
        key: tools-${{ runner.os }}-${{ hashFiles('hack/install-tools', 'hack/etcd/go.mod') }}
    - run: .ci/run
