processor:
  ignoreTypes: ["List$"]
  ignoreFields: ["TypeMeta$"]
render:
  kubernetesVersion: "1.34"
  knownTypes:
  - name: SubscriptionConfig
    package: github.com/operator-framework/api/pkg/operators/v1alpha1
    link: https://pkg.go.dev/github.com/operator-framework/api/pkg/operators/v1alpha1#SubscriptionConfig
