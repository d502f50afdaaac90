# Each target installs what it needs. build, run and test-short need only Go.

# The packages to test or lint, more flags for `go test`, and flags for `muster dev`, the soak or dist.
PKGS ?= ./...
TESTFLAGS ?=
ARGS ?=

# Only the race detector needs cgo. One setting elsewhere lets all builds share Go's cache.
export CGO_ENABLED := 0

CACHE := $(CURDIR)/.cache
LINTER_VERSION := v2.15.0
LINTER := .cache/bin/golangci-lint-$(LINTER_VERSION)

# The interpreters inside the embedded stores, which the race detector would slow until
# calls to them time out.
UNWATCHED := github.com/yuin/gopher-lua modernc.org
RACE := -race $(foreach tree,$(UNWATCHED),-gcflags='$(tree)/...=-race=false')

# tools/deps.sh puts a Node.js in the first of these if the system's is too old.
NODE_PATHS := PATH="$(CACHE)/node/node_modules/.bin:$(CURDIR)/node_modules/.bin:$$PATH"

define GEN_GAMES
go run ./cmd/muster gen $(1) examples/arena/data --ts examples/arena/web/src/data.gen.ts --cs examples/arena/unity/Generated
go run ./cmd/muster gen $(1) --proto internal/scaffold/starter/proto
go run ./cmd/muster gen $(1) examples/cards/data
endef

# Unless PKGS says otherwise, test-deploy builds only the packages that hold its tests.
DEPLOY_PKGS = $(if $(filter ./...,$(PKGS)),$(sort $(dir $(shell grep -rlE --include='*_test.go' '^//go:build .*deploy' ./*/))),$(PKGS))

.PHONY: build run test test-short test-deploy accept soak dist api generate deps deps-node deps-deploy clean
.PHONY: lint lint-go lint-imports lint-format lint-mod lint-proto lint-ts lint-generated lint-api

build:
	go build -o bin/muster ./cmd/muster

run: build
	exec bin/muster dev $(ARGS)

test: deps
	CGO_ENABLED=1 go build $(RACE) -o .cache/bin/muster-race ./cmd/muster
	$(NODE_PATHS) CGO_ENABLED=1 TEST_MUSTER_BIN="$(CACHE)/bin/muster-race" \
		go test $(RACE) -tags real -count=1 -timeout 60m $(TESTFLAGS) $(PKGS)

test-short:
	go test $(TESTFLAGS) $(PKGS)

# Runs the tests named TestDeploy..., which have the build tag deploy.
test-deploy: deps-deploy build
	TEST_MUSTER_BIN="$(CURDIR)/bin/muster" \
		go test -tags real,deploy -count=1 -timeout 30m -run '^TestDeploy' $(TESTFLAGS) $(DEPLOY_PKGS)

accept: deps build
	$(NODE_PATHS) TEST_MUSTER_BIN="$(CURDIR)/bin/muster" TEST_FULL_SIZE=1 \
		go test -tags real,accept -count=1 -timeout 2h $(TESTFLAGS) ./internal/e2e/...

soak:
	go run ./tools/chaos --soak --duration 20m $(ARGS)

dist: deps-node
	$(NODE_PATHS) go run ./tools/dist $(ARGS)

# Adds what is new to the record of the public surface. It refuses a break.
api: deps-node
	$(NODE_PATHS) go run ./tools/api --write

generate: deps-node
	$(call GEN_GAMES)
	go run ./tools/unitygen
	go run ./tools/unitymeta
	$(NODE_PATHS) tools/generate.sh write

deps: deps-node
	@tools/deps.sh test

deps-node:
	@$(NODE_PATHS) tools/deps.sh node

deps-deploy:
	@tools/deps.sh deploy

clean:
	rm -rf bin dist .cache node_modules

lint: lint-format lint-imports lint-mod lint-proto lint-ts lint-generated lint-api lint-go

lint-go: $(LINTER)
	$(LINTER) run $(PKGS)
	cd tools/bench/actors && $(CURDIR)/$(LINTER) run ./...
	cd tools/bench/actors/gofun && GOWORK=off $(CURDIR)/$(LINTER) run ./...

lint-imports:
	go run ./tools/imports

# This also reaches the files for other systems, which golangci-lint does not load.
lint-format:
	@files=$$("$$(go env GOROOT)/bin/gofmt" -s -l $(filter-out bin/ dist/ node_modules/,$(wildcard *.go */))) || exit 1; \
		test -z "$$files" || { echo "Run gofmt -s -w on:" $$files; exit 1; }

lint-mod:
	go mod tidy -diff

lint-proto: deps-node
	$(NODE_PATHS) buf lint

lint-ts: deps-node
	$(NODE_PATHS) eslint --max-warnings 0 .
	for project in $$(find */ -name node_modules -prune -o -name tsconfig.json -print); do \
		$(NODE_PATHS) tsc --strict --noEmit --project $$project || exit 1; \
	done

lint-generated: deps-node
	$(call GEN_GAMES,--check)
	go run ./tools/unitygen --check
	go run ./tools/unitymeta --check
	$(NODE_PATHS) tools/generate.sh check

lint-api: deps-node
	$(NODE_PATHS) go run ./tools/api

$(LINTER):
	GOBIN="$(CACHE)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)
	mv .cache/bin/golangci-lint $@
