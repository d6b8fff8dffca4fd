apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata:
  name: settings
spec:
  shim:
    image: registry.example.com/precast-shim:v1
