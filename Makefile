# Programs that the tests, the demo and the linters run. They are cached outside the checkout.
SANDBOX_TOOLS_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/gitops-policy-addon/bin
export SANDBOX_TOOLS_DIR
# One setting for the tools and the programs lets them share compiled packages.
export CGO_ENABLED := 0
# A cold build is mostly the compiler's time, which these settings shorten. Stack traces need no DWARF.
export GOFLAGS := $(shell go env GOFLAGS) -gcflags=all=-dwarf=false
lint test-unit tools: export GOGC := 400
lint test-unit tools: export GOMEMLIMIT := 6GiB

CHART := charts/gitops-policy-addon
GENERATED := manifests/crds $(CHART)/crds docs/api.md $(shell find pkg -name 'zz_generated.*')

BENCH ?= .
FUZZTIME ?= 30s

# A release's version is its tag without the v.
VERSION ?= $(or $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null)),0.0.0-dev)
DIST ?= dist
IMAGE ?= gitops-policy-addon:$(VERSION)
IMAGE_ARCHES ?= $(shell go env GOARCH)
BUILDER ?= $(notdir $(shell command -v buildah || command -v podman || echo docker))

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: demo
demo: tools ## Play the add-on's story on a local fleet.
	@go -C test build -o ../bin/demo ./demo && exec bin/demo

.PHONY: sandbox-up
sandbox-up: tools ## Leave the demo's fleet running, and print its kubeconfigs.
	@go -C test build -o ../bin/demo ./demo && exec bin/demo up

.PHONY: sandbox-publish sandbox-break sandbox-offline sandbox-online
sandbox-publish: ## Add RELEASE, such as 1.22.2, to that fleet's catalog.
	@go -C test build -o ../bin/demo ./demo && exec bin/demo publish $(RELEASE)
sandbox-break: ## Keep the Argo CD of RELEASE from getting ready, and publish it if it is new.
	@go -C test build -o ../bin/demo ./demo && exec bin/demo break $(RELEASE)
sandbox-offline: ## Cut CLUSTER off from the hub.
	@go -C test build -o ../bin/demo ./demo && exec bin/demo offline $(CLUSTER)
sandbox-online: ## Bring CLUSTER back.
	@go -C test build -o ../bin/demo ./demo && exec bin/demo online $(CLUSTER)

.PHONY: sandbox-down
sandbox-down: ## Remove that fleet.
	@go -C test build -o ../bin/demo ./demo && exec bin/demo down

# make lint runs go vet, so the tests do not.
.PHONY: test
test: test-unit test-sandbox ## Run the unit and sandbox tests.

# These run on one goroutine, and take minutes under the race detector.
SIMULATIONS := ^(TestSimulation|TestSevenWeeklyWindowsTakeOneWeek|TestRandomHistoriesKeepThePolicyAndSettle)$$

.PHONY: test-unit
test-unit: ## Run the tests that need no cluster, with the race detector.
	CGO_ENABLED=1 go test -vet=off -race -timeout 20m -skip '$(SIMULATIONS)' ./cmd/... ./manifests/... ./pkg/...
	go test -vet=off -timeout 20m -run '$(SIMULATIONS)' ./pkg/agent/olm ./pkg/hub/rollout

# The suites mostly wait, so three at a time fit on two cores. The longest go first.
.PHONY: test-sandbox
test-sandbox: tools sandbox-programs ## Run the tests on real API servers and real OLM.
	SANDBOX_PROGRAMS_DIR=$(CURDIR)/bin/sandbox SANDBOX_GOGC=300 go -C test test -vet=off -count=1 -p 3 -timeout 55m \
		./e2e/operator ./e2e/faults ./e2e/delivery ./e2e/fleet ./e2e/guides ./e2e/argocd ./e2e/governance ./e2e/upgrade ./...

.PHONY: test-alerts
test-alerts: ## Check the chart's queries, and that its alerts fire, with promtool.
	@test/tools/install.sh helm promtool
	go -C test test -count=1 -tags promtool -run Promtool ./chart

.PHONY: test-release
test-release: tools ## Install the last commit as a user would, outside the checkout, and run a fleet with it.
	hack/test-release.sh

.PHONY: bench
bench: tools sandbox-programs ## Run the benchmarks that match BENCH, one at a time.
	SANDBOX_PROGRAMS_DIR=$(CURDIR)/bin/sandbox go -C test test -p 1 -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h ./bench/...

.PHONY: fuzz
fuzz: ## Run each fuzz target for FUZZTIME.
	@grep -rEo --include='*_test.go' '^func Fuzz[[:alnum:]_]*' cmd manifests pkg | sort | while read -r file target; do \
		echo "$$target in $${file%/*}" && go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x "./$${file%/*}" || exit; \
	done

.PHONY: lint
lint: ## Run the linters, and check that the generated files are current.
	@test/tools/install.sh golangci-lint helm
	go vet ./...
	go -C test vet ./...
	$(SANDBOX_TOOLS_DIR)/golangci-lint run ./...
	cd test && $(SANDBOX_TOOLS_DIR)/golangci-lint run ./...
	cd test/tools && $(SANDBOX_TOOLS_DIR)/golangci-lint run ./...
	cd test/tools/gitopsoperator && $(SANDBOX_TOOLS_DIR)/golangci-lint run ./...
	$(SANDBOX_TOOLS_DIR)/helm lint --strict $(CHART)
	@before=$$(find $(GENERATED) -type f | sort | xargs cksum) && $(MAKE) --no-print-directory generate && \
		[ "$$before" = "$$(find $(GENERATED) -type f | sort | xargs cksum)" ] || \
		{ echo "The generated files were out of date: commit what make generate has written." >&2; exit 1; }

.PHONY: generate
generate: ## Regenerate the CRDs, the deep-copy functions and the API reference.
	@test/tools/install.sh controller-gen crd-ref-docs
	$(SANDBOX_TOOLS_DIR)/controller-gen object paths=./pkg/apis/... paths=./pkg/agent/foreign paths=./pkg/agent/compliance
	$(SANDBOX_TOOLS_DIR)/controller-gen crd paths=./pkg/apis/... output:crd:dir=manifests/crds
	cp $(foreach kind,policies targets approvals rollouts,manifests/crds/*_gitops$(kind).yaml) $(CHART)/crds/
	$(SANDBOX_TOOLS_DIR)/crd-ref-docs --log-level=ERROR --source-path=pkg/apis --config=hack/api-docs/config.yaml \
		--renderer=markdown --templates-dir=hack/api-docs/templates --output-path=docs/api.md

.PHONY: tools
tools: ## Install the programs that the sandbox runs.
	@test/tools/install.sh

.PHONY: sandbox-programs
sandbox-programs:
	go build -o bin/sandbox/ ./cmd/...

# Each is PROGRAM_OS_ARCH.
server_programs = $(foreach arch,$(1),manager_linux_$(arch) agent_linux_$(arch))
PROGRAMS := $(call server_programs,amd64 arm64) \
	$(addprefix kubectl-gitops_,linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64.exe)
PACKAGED_CHART = $(notdir $(CHART))-$(VERSION).tgz

.PHONY: dist
dist: chart $(addprefix $(DIST)/,$(PROGRAMS)) ## Build the programs, the chart and their checksums for VERSION, in DIST.
	cp LICENSE $(DIST)/
	cd $(DIST) && $$(command -v sha256sum || echo shasum -a 256) LICENSE $(PACKAGED_CHART) $(PROGRAMS) >checksums.txt

# The chart's appVersion is the image's tag, which cannot have SemVer's "+".
.PHONY: check-version
check-version:
	@echo '$(VERSION)' | grep -Eqx '[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?' || \
		{ echo 'VERSION is "$(VERSION)", and must look like 1.2.3 or 1.2.3-rc.1.' >&2; exit 1; }

.PHONY: chart
chart: check-version ## Package only the chart.
	@test/tools/install.sh helm
	$(SANDBOX_TOOLS_DIR)/helm package $(CHART) --version $(VERSION) --app-version $(VERSION) --destination $(DIST)

name_part = $(word $(1),$(subst _, ,$(basename $(@F))))
$(addprefix $(DIST)/,$(PROGRAMS)): check-version
	GOOS=$(call name_part,2) GOARCH=$(call name_part,3) go build -trimpath \
		-ldflags "-s -w -X $$(go list -m)/pkg/buildinfo.stamped=$(VERSION)" -o $@ ./cmd/$(call name_part,1)

.PHONY: image
image: $(addprefix $(DIST)/,$(call server_programs,$(IMAGE_ARCHES))) ## Build IMAGE for IMAGE_ARCHES, with buildah, podman or docker.
	hack/image.sh $(BUILDER) $(IMAGE) $(VERSION) $(DIST) $(IMAGE_ARCHES)
