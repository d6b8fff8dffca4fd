apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata: {name: settings}
spec:
  shim: {image: registry.example.com/precast-shim:v1}
  sveltos: {version: v1.14.0}
