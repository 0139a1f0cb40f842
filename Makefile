# Programs that the tests, the demo and the linters run. They are cached outside the checkout.
SANDBOX_TOOLS_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/gitops-policy-addon/bin
export SANDBOX_TOOLS_DIR

.PHONY: tools
tools: ## Install the programs that the sandbox runs.
	@test/tools/install.sh
