# Programs that the tests, the demo and the linters run. They are cached outside the checkout.
SANDBOX_TOOLS_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/gitops-policy-addon/bin
export SANDBOX_TOOLS_DIR
# One setting for the tools and the programs lets them share compiled packages.
export CGO_ENABLED := 0

CHART := charts/gitops-policy-addon
GENERATED := manifests/crds $(CHART)/crds $(shell find pkg -name 'zz_generated.*')

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: demo
demo: tools ## Play the add-on's story on a local fleet.
	@go build -o bin/demo ./test/demo && exec bin/demo

.PHONY: sandbox-up
sandbox-up: tools ## Leave the demo's fleet running, and print its kubeconfigs.
	@go build -o bin/demo ./test/demo && exec bin/demo up

.PHONY: sandbox-down
sandbox-down: ## Remove that fleet.
	@go build -o bin/demo ./test/demo && exec bin/demo down

.PHONY: test
test: test-unit test-sandbox ## Run the unit and sandbox tests.

.PHONY: test-unit
test-unit: ## Run the tests that need no cluster.
	go test ./cmd/... ./manifests/... ./pkg/...

# The suites mostly wait, so three at a time fit on two cores. The longest goes first.
.PHONY: test-sandbox
test-sandbox: tools ## Run the tests on real API servers and real OLM.
	go build -o bin/sandbox/ ./cmd/agent ./cmd/manager
	SANDBOX_PROGRAMS_DIR=$(CURDIR)/bin/sandbox go test -count=1 -p 3 -timeout 30m ./test/e2e/operator ./test/...

.PHONY: test-alerts
test-alerts: ## Check the chart's queries, and that its alerts fire, with promtool.
	@test/tools/install.sh helm promtool
	go test -count=1 -tags promtool -run Promtool ./test/chart

.PHONY: lint
lint: ## Run the linters, and check that the generated files are current.
	@test/tools/install.sh golangci-lint helm
	go vet ./...
	$(SANDBOX_TOOLS_DIR)/golangci-lint run ./...
	cd test/tools && go vet ./... && $(SANDBOX_TOOLS_DIR)/golangci-lint run ./...
	$(SANDBOX_TOOLS_DIR)/helm lint --strict $(CHART)
	@before=$$(find $(GENERATED) -type f | sort | xargs cksum) && $(MAKE) --no-print-directory generate && \
		[ "$$before" = "$$(find $(GENERATED) -type f | sort | xargs cksum)" ] || \
		{ echo "The generated files were out of date: commit what make generate has written." >&2; exit 1; }

.PHONY: generate
generate: ## Regenerate the CRDs and the deep-copy functions.
	@test/tools/install.sh controller-gen
	$(SANDBOX_TOOLS_DIR)/controller-gen object paths=./pkg/apis/... paths=./pkg/agent/foreign
	$(SANDBOX_TOOLS_DIR)/controller-gen crd paths=./pkg/apis/... output:crd:dir=manifests/crds
	cp manifests/crds/*_gitopspolicies.yaml manifests/crds/*_gitopstargets.yaml $(CHART)/crds/

.PHONY: tools
tools: ## Install the programs that the sandbox runs.
	@test/tools/install.sh
