# kustomize build --enable-alpha-plugins --enable-exec examples/kustomize
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- clusters.yaml
- rollouts.yaml
transformers:
- precast.yaml
- guard.yaml
