version: "2"

run:
  allow-parallel-runners: true
  build-tags: [node]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - forbidigo
    - funlen
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - lll
    - makezero
    - mirror
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    # No test may depend on chance, or prove an absence by waiting. Explain each exception with //nolint:forbidigo:
    # polling is one, and so is behaviour that is itself about time.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.Sleep$
          msg: wait for something that must happen later, or count reconciles
        - pattern: \.Consistently(WithOffset)?$|^Consistently(WithOffset)?$
          msg: wait for something that must happen later, and then check once
        - pattern: ^rand\.(Int|Uint|Float|Norm|Exp|Perm|Shuffle|Read|N$)
          pkg: ^math/rand(/v2)?$
          msg: use a generator with a fixed seed, such as rand.New(rand.NewPCG(1, 2))
        - pattern: ^(rand|uuid)\.
          pkg: ^k8s\.io/apimachinery/pkg/util/(rand|uuid)$
          msg: derive names from the test's own
        - pattern: \.(Set)?GenerateName$
          msg: the server would pick the name at random
    funlen:
      lines: 70
      statements: 45
    gocognit:
      min-complexity: 25
    lll:
      line-length: 160
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      test:
        begin: false
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path-except: (_test\.go$|test/|testenv/)
        linters: [forbidigo]
      # A table of cases is long without being hard to read.
      - path: _test\.go
        linters: [funlen, gocognit]
      # Ginkgo and Gomega are written to be dot-imported.
      - source: '\. "github\.com/onsi/'
        text: "dot-imports|ST1001"

formatters:
  enable:
    - gofumpt
    - goimports
  settings:
    goimports:
      local-prefixes: [precast.dev/precast]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
