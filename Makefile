NAME    := aws-cloud-controller-manager
MODULE  := github.com/aws-ccm/$(NAME)
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS  = -X $(MODULE)/internal/version.version=$(VERSION)

# Set these on the command line. The environment is ignored, so that a stray IMAGE pushes nothing
# and a stray ACCOUNT creates nothing.
ACCOUNT     :=
ARCHS       := amd64 arm64
BINARY      := bin/$(NAME)
CASES       :=
CERTIFICATE :=
FROM        :=
HISTORIES   := 10000
IMAGE       :=
REGION      :=
SEED        := 1

# The race detector needs a C compiler; without one the tests run all the same.
RACE ?= $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v $$(go env CC) >/dev/null && echo -race)

# The race detector makes tests five times slower, so it gets only the concurrent packages, and the random histories that drive them all.
RACED := $(addprefix ./internal/,app aws/... controller/... keylock kube/... node/clustergroup node/routes node/tagging) ./tests/model

# The quick ones of the load balancer suites. Linking a package's tests takes seconds, so the others are left out whole.
QUICK := drift features ownership released adoption

RELEASE_BINARIES = $(ARCHS:%=bin/linux-%/$(NAME))

.PHONY: help build demo dev test test-short test-unit test-e2e test-image test-terraform contract contract-clean lint generate bench soak image dist clean FORCE

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/aws-cloud-controller-manager
	@echo 'Building bin/$(NAME). The first build takes a few minutes.'
	@go build -ldflags '$(LDFLAGS)' -o bin/$(NAME) ./cmd/$(NAME)

demo: build bin/demo ## Show the controller at work, on a real API server and a simulated AWS
	@bin/demo -binary $(BINARY)

dev: build bin/dev ## Run a local cluster on a simulated AWS; FROM=cloud-provider-aws or FROM=lbc gives it load balancers to adopt
	@bin/dev -binary $(BINARY) -from '$(FROM)'

test: test-unit test-e2e ## Run the unit and end-to-end tests

test-short: ## Run the quick tests, in about two minutes once they are compiled
	go test -short -count=1 -vet=off $(addprefix ./tests/,$(QUICK)) ./internal/... ./pkg/...

test-unit: ## Run the unit tests; those in RACED= get the race detector if there is a C compiler
	sent=$$(mktemp) && trap 'rm -f "$$sent"' EXIT && \
	SHAPES_SENT=$$sent go test -vet=off $$(go list ./... | grep -vxF "$$(go list $(RACED) ./tests/e2e)") && \
	SHAPES_SENT=$$sent go test -vet=off $(RACE) $(RACED) && \
	go test -vet=off ./tests/shapes -run TestSomeTestSentEveryRow -sent "$$sent"

test-e2e: build ## Run the end-to-end tests
	@hack/control-plane.sh >/dev/null
	@hack/tool.sh helm >/dev/null
	go test -count=1 -vet=off ./tests/e2e -binary $(abspath $(BINARY))

test-image: bin/linux-$(shell go env GOHOSTARCH)/$(NAME) ## Build an image, unpack it and run its entry point (Linux only)
	go test -C hack/tools/image -count=1 . -binary $(abspath $<)

test-terraform: build ## Apply examples/terraform to moto and check that the controller causes no diff (needs micromamba)
	@hack/control-plane.sh >/dev/null
	go test -count=1 -v -tags terraform ./tests/terraform -binary $(abspath $(BINARY)) -tools "$$(hack/terraform.sh)"

contract: bin/contract ## Try the controller's beliefs about AWS on your own ACCOUNT= and REGION=; AWS charges for it
	@bin/contract -account '$(ACCOUNT)' -region '$(REGION)' -certificate '$(CERTIFICATE)'

contract-clean: bin/contract ## Remove what a killed run of contract left in ACCOUNT= and REGION=
	@bin/contract -account '$(ACCOUNT)' -region '$(REGION)' -clean

lint: ## Run go vet and golangci-lint, and check the exported API and the generated manifests
	go vet ./...
	linter=$$(hack/tool.sh golangci-lint) && "$$linter" run && cd hack/tools/image && "$$linter" run
	hack/apidiff.sh
	hack/manifests.sh --check

generate: ## Regenerate the reference pages and the manifests
	go generate ./...
	hack/manifests.sh

bench: build ## Measure calls, time and memory; CASES= picks cases, and BINARY= another controller
	go run ./tests/bench -binary $(BINARY) -cases '$(CASES)'

soak: ## Check HISTORIES random histories (10000) against each model, starting from SEED (1)
	go test ./tests/model -v -count=1 -run TestHistories -timeout 0 -rapid.checks=$(HISTORIES) -rapid.seed=$(SEED)
	go test ./tests/podmodel -count=1 -run TestHistories -timeout 0 -histories=$(HISTORIES) -seed=$(SEED)
	go test ./tests/movemodel -count=1 -run TestHistories -timeout 0 -histories=$(HISTORIES) -seed=$(SEED)
	go test ./tests/crash -count=1 -run OfAMove -timeout 0 -aftermaths

image: $(RELEASE_BINARIES) ## Build dist/image.tar without Docker; IMAGE=registry/name:tag also pushes it
	go run -C hack/tools/image . -version '$(VERSION)' -output $(abspath dist/image.tar) -push '$(IMAGE)' $(abspath $^)

dist: $(RELEASE_BINARIES) ## Build release archives and their checksums in dist/
	hack/dist.sh '$(or $(VERSION),dev)' $^

clean: ## Remove bin/ and dist/
	rm -rf bin dist

bin/demo bin/dev bin/contract: FORCE
	@go build -o $@ ./tests/$(@F)

bin/linux-%/$(NAME): FORCE
	CGO_ENABLED=0 GOOS=linux GOARCH=$* go build -trimpath -ldflags '-s -w $(LDFLAGS)' -o $@ ./cmd/$(NAME)
