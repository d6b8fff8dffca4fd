export CGO_ENABLED := 0
# As in a release, so that the tests, the release and every checkout share one build cache.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PACKAGES ?= ./...
TESTFLAGS ?=
FUZZTIME ?= 2m

.PHONY: build dist images generate test test-node race lint check-api bench bench-apply bench-run bench-proxy bench-lists bench-webhook fuzz example tools test-tools clean help

build: ## Build every command into bin/
	go build -ldflags '-X precast.dev/precast/internal/base/version.stamp=$(VERSION)' -o bin/ ./cmd/...

dist: ## Write the release archives and their checksums into dist/
	go run ./hack/release -version '$(VERSION)' archives

images: ## Write both OCI images into dist/
	go run ./hack/release -version '$(VERSION)' images

generate: ## Write the JSON Schemas and CRDs from the Go types
	go run ./hack/schemagen

# Go's test cache cannot see the sources of the commands that tests build and run.
test: test-tools ## Install what the tests need, then run them
	go test -count=1 $(TESTFLAGS) $(PACKAGES)

# The tag keeps this suite out of `make test`, where it would starve. The node starts only once everything is compiled.
test-node: build ## Test the shim in real pods, on a node of its own (root, cgroup v1)
	@hack/node tools
	@hack/install-tools etcd kustomize
	go build -o .tools/test/node/manager ./test/node/standin
	go run ./hack/release -version node -prebuilt bin -out .tools/test/node images
	go test -count=1 -tags node -parallel 8 -exec '$(CURDIR)/hack/node with' $(TESTFLAGS) ./test/node

# The packages that share memory between goroutines, or hand out work to those that do.
CONCURRENT := ./internal/base/parallel ./internal/files/outdir ./internal/files/output ./internal/pipeline/render ./internal/domain/admission \
	./internal/shim/apply/... ./internal/shim/controller ./internal/shim/kube ./internal/shim/proxy ./internal/shim/reload ./internal/shim/serve \
	./internal/shim/webhook/...

race: test-tools ## Test the concurrent packages under the race detector, which needs a C compiler
	CGO_ENABLED=1 go test -count=1 -race $(TESTFLAGS) $(CONCURRENT)

check-api: ## Hold the exported Go API against the released one
	@hack/install-tools apidiff
	hack/check-api

# The linter caches findings by a file's content but with its absolute path, so no two checkouts may share a cache.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache$(CURDIR)
lint: ## Vet and lint all code, tests included
	@hack/install-tools golangci-lint
	go vet -tags node $(PACKAGES)
	.tools/bin/golangci-lint run $(PACKAGES)

bench: build ## Time precast beside Helm (Linux)
	@hack/install-tools helm
	go run ./hack/bench

bench-apply: test-tools ## Time precast-shim apply beside kubectl
	go test ./test/bench -run '^$$' -bench Apply -benchtime 1x -timeout 30m $(TESTFLAGS)

bench-run: test-tools ## Measure what changes cost precast-shim run, at CLUSTERS=2000 (Linux)
	go test ./test/bench -run '^$$' -bench BenchmarkRun -benchtime 1x -timeout 60m $(TESTFLAGS)

bench-proxy: test-tools ## Time precast-shim proxy beside a direct connection
	go test ./test/bench -run '^$$' -bench Proxy -benchtime 31x -timeout 30m $(TESTFLAGS)

bench-lists: test-tools ## Measure the memory and reads of precast-shim proxy under large lists (Linux)
	go test ./test/bench -run '^$$' -bench LargeLists -benchtime 1x -timeout 30m $(TESTFLAGS)

bench-webhook: ## Time precast-shim webhook under load
	go test ./test/bench -run '^$$' -bench Webhook -benchtime 1x $(TESTFLAGS)

fuzz: ## Run each fuzz target for FUZZTIME
	@grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' internal | while IFS=': ' read -r file _ target; do \
		go test "./$$(dirname $$file)" -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x || exit; \
	done

example: ## Render examples/fleet
	@go run ./cmd/precast render examples/fleet

tools: test-tools ## Install the pinned test and lint tools into .tools/bin
	@hack/install-tools golangci-lint

test-tools:
	@hack/install-tools kube-apiserver kubectl kustomize helm etcd
	@hack/install-python-client || true # Its test then skips.

clean: ## Remove what was built or installed
	rm -rf bin dist .tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
