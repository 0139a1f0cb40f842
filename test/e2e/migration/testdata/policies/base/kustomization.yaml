resources:
- operator.yaml
- instance.yaml
- credentials.yaml
- set.yaml
