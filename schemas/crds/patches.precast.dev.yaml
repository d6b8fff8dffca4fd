# Generated from the Go types by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: patches.precast.dev
spec:
  group: precast.dev
  names:
    plural: patches
    singular: patch
    kind: Patch
    categories:
    - precast
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Patch changes generated objects. Patches apply in order of name, after Sveltos' own patch ConfigMaps.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: spec selects the objects, and says how to change them.
            type: object
            required:
            - patch
            properties:
              clusterSelector:
                description: clusterSelector is a label selector on the clusters' own labels, such as env=prod. With it, only objects generated for a cluster match.
                type: string
              patch:
                description: patch is a JSON 6902 patch or a strategic merge. Its string values are Go templates, in which .Cluster is the cluster object.
                type: string
              target:
                description: target selects among the generated objects. Without it, every Deployment matches; if it is empty, every object does.
                type: object
                properties:
                  annotationSelector:
                    description: annotationSelector selects by the object's own annotations.
                    type: string
                  group:
                    description: group is a regular expression for the whole API group.
                    type: string
                  kind:
                    description: kind is a regular expression for the whole kind.
                    type: string
                  labelSelector:
                    description: labelSelector selects by the object's own labels, not those of its cluster or its pods.
                    type: string
                  name:
                    description: name is a regular expression for the whole name.
                    type: string
                  namespace:
                    description: namespace is a regular expression for the whole namespace.
                    type: string
                  version:
                    description: version is a regular expression for the whole API version, without its group.
                    type: string
          status:
            description: status is ignored, so that a live export is ordinary input.
            x-kubernetes-preserve-unknown-fields: true
