package webhook

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/schemas"
)

var documentStart = regexp.MustCompile(`(?m)^---(\s|$)`)

// policyFile is one policy and the ConfigMaps beside it. Objects of other kinds are passed over.
type policyFile struct {
	policy     *schemas.AdmissionPolicy
	configMaps []corev1.ConfigMap
}

func readPolicyFile(path string) (*policyFile, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	file := new(policyFile)
	for _, document := range documents(text) {
		if err := file.add(document); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if file.policy == nil {
		return nil, fmt.Errorf("%s holds no AdmissionPolicy and no veradco configuration", path)
	}
	return file, nil
}

// documents puts empty lines before each document, so that an error names the file's own line.
func documents(text []byte) [][]byte {
	var all [][]byte
	start := 0
	for _, marker := range append(documentStart.FindAllIndex(text, -1), []int{len(text)}) {
		padding := bytes.Repeat([]byte("\n"), bytes.Count(text[:start], []byte("\n")))
		all, start = append(all, slices.Concat(padding, text[start:marker[0]])), marker[0]
	}
	return all
}

func (f *policyFile) add(document []byte) error {
	var header *struct {
		Kind string `json:"kind"`
	}
	if err := yaml.Unmarshal(document, &header); err != nil || header == nil {
		return err
	}
	switch header.Kind {
	case "ConfigMap":
		var configMap corev1.ConfigMap
		err := yaml.Unmarshal(document, &configMap)
		f.configMaps = append(f.configMaps, configMap)
		return err
	case "", schemas.KindAdmissionPolicy:
		if f.policy != nil {
			return errors.New("there is more than one policy: join their plugins, or run a webhook for each")
		}
		var err error
		f.policy, err = admission.ReadPolicy(document)
		return err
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
