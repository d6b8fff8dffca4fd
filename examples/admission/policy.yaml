apiVersion: precast.dev/v1alpha1
kind: AdmissionPolicy
metadata: {name: house}
spec:
  plugins:
  - name: mirror
    builtin: registry_cache
    configuration: |
      replacements:
      - {find: '^docker\.io/(.*)$', replace: 'mirror.example.com/$1'}
  - name: no-latest
    builtin: forbid_tag
    configuration: |
      tagToForbid: ':latest$'
  - name: team
    builtin: enforce_labels
    kinds: ^Deployment$
    dryRun: true
    configuration: |
      labels: {team: .+}
  webhook:
    namespace: precast-system
    exemptNamespaces: [kube-system]
