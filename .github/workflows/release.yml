name: release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  release:
    needs: ci
    runs-on: ubuntu-latest
    timeout-minutes: 40
    permissions:
      contents: write
    env:
      VERSION: ${{ github.ref_name }}
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version: 1.26.x # the newest patch release, for its security fixes
        check-latest: true
        cache: false
    - run: make dist images
    - name: Publish
      env:
        GH_TOKEN: ${{ github.token }}
      run: |
        prerelease=false
        if [[ $VERSION == *-* ]]; then prerelease=true; fi
        gh release create "$VERSION" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes \
          --prerelease="$prerelease" --notes "Built with $(go env GOVERSION)."
