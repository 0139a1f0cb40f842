resources: [gitops.yaml, banner]
