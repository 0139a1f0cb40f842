version: "2"
run:
  timeout: 20m
  build-tags: [promtool]
linters:
  default: standard
  enable:
  - bodyclose
  - copyloopvar
  - depguard
  - errorlint
  - gocritic
  - misspell
  - nilerr
  - revive
  - unconvert
  settings:
    depguard:
      rules:
        planners:
          files:
          - "**/pkg/hub/{approval,attachment,gather,history,resolve,templates,rollout,status,feedback}/*.go"
          - "**/pkg/cli/{approve,channels,plan,doctor}/*.go"
          - "!**/pkg/cli/*/{command,read,edit}.go"
          deny:
          - pkg: sigs.k8s.io/controller-runtime
            desc: decisions are pure functions
          - pkg: k8s.io/client-go/kubernetes
            desc: decisions are pure functions
        agent-concerns:
          files: ["**/pkg/agent/*/*.go", "!**/pkg/agent/watch/*.go", "!**/gather*_test.go"]
          deny:
          - pkg: sigs.k8s.io/controller-runtime
            desc: a concern reads through read.Reader, and only the loop writes
          - pkg: k8s.io/client-go/kubernetes
            desc: a concern reads through read.Reader, and only the loop writes
          - pkg: github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch
            desc: a concern reads through read.Reader, and only the loop writes
        agent-decisions:
          files: ["**/pkg/agent/*/*.go", "!**/pkg/agent/watch/*.go", "!**/gather*.go"]
          deny:
          - pkg: k8s.io/client-go
            desc: decisions are pure functions; only gather*.go reads the cluster
          - pkg: github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read
            desc: decisions are pure functions; only gather*.go reads the cluster
        agent:
          files: ["**/pkg/agent/**", "**/cmd/agent/*.go"]
          deny:
          - pkg: open-cluster-management.io
            desc: the agent works with no hub
          - pkg: github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub$
            desc: the agent works with no hub
          - pkg: github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/
            desc: the agent works with no hub
        servers:
          files: ["**/pkg/**", "**/cmd/**", "**/manifests/*.go", "!**/pkg/cli/**", "!$test"]
          deny:
          - pkg: k8s.io/apiextensions-apiserver/pkg/apiserver
            desc: it links CEL, which only the plugin may
        product:
          files: ["**/pkg/**", "**/cmd/**"]
          deny:
          - pkg: github.com/gitops-policy-addon/gitops-policy-addon/test
            desc: the product does not know of the sandbox
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/gitops-policy-addon/gitops-policy-addon]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
