# export KUSTOMIZE_PLUGIN_HOME=$PWD/examples/kustomize-plugin/plugin
# kubectl kustomize --enable-alpha-plugins examples/kustomize-plugin
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- clusters.yaml
transformers:
- precast.yaml
