package webhook

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/admission/policyfile"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// policyFile is one policy and the ConfigMaps beside it. Objects of other kinds are passed over.
type policyFile struct {
	policy     *schemas.AdmissionPolicy
	configMaps []corev1.ConfigMap
	warnings   finding.List
}

func readPolicyFile(path string) (*policyFile, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	documents, err := input.Documents(path, text)
	if err != nil {
		return nil, err
	}
	file, policies := new(policyFile), []*object.Object(nil)
	for _, document := range documents {
		if err := file.add(document); err != nil {
			return nil, err
		}
		if policy := input.AsPolicy(document); policy != nil {
			policies = append(policies, policy)
		}
	}
	policies, skipped := policyfile.OrConfigMaps(policies, documents)
	switch {
	case len(policies) == 0:
		return nil, fmt.Errorf("%s holds no AdmissionPolicy of %s and no veradco configuration", path, schemas.APIVersion)
	case len(policies) > 1:
		return nil, fmt.Errorf("%s: there is more than one policy: join their plugins, or run a webhook for each", path)
	}
	policy, findings := policyfile.Read(policies[0], documents, input.VeradcoPolicy)
	if findings.Failed() {
		return nil, findings.Err()
	}
	file.policy, file.warnings = policy.AdmissionPolicy, slices.Concat(findings, skipped)
	return file, nil
}

// add keeps a ConfigMap's modules, and refuses a document that was probably meant as the policy.
func (f *policyFile) add(o *object.Object) error {
	switch policy := input.AsPolicy(o); {
	case o.Kind == "ConfigMap":
		configMap := corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: o.Name, Namespace: o.Namespace}}
		if err := json.Unmarshal(node.JSON(node.Get(o.Node, "binaryData")), &configMap.BinaryData); err != nil {
			return fmt.Errorf("%s: binaryData of %s: %w", o.File, o.ID, err)
		}
		f.configMaps = append(f.configMaps, configMap)
	case policy == nil && o.Kind == "":
		return fmt.Errorf("%s:%d: the document has no kind, and no list of plugins", o.File, o.Node.Line)
	case policy != nil && policy.APIVersion != schemas.APIVersion:
		return fmt.Errorf("%s:%d: expected the apiVersion %s, but found %q", o.File, o.Node.Line, schemas.APIVersion, o.APIVersion)
	}
	return nil
}

// configMap returns the document that a reference means, or nil. Either may leave out the namespace.
func (f *policyFile) configMap(ref schemas.WASMConfigMap) *corev1.ConfigMap {
	for i, c := range f.configMaps {
		if c.Name == ref.Name && (c.Namespace == ref.Namespace || c.Namespace == "" || ref.Namespace == "") {
			return &f.configMaps[i]
		}
	}
	return nil
}
