generators:
- generator.yaml
