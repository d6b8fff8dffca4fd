package sveltos

import (
	"path"
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/model/workload"
)

// The controllers that build agents, by the names of their images.
const (
	Classifier      = "classifier"
	AddonController = "addon-controller"
)

// An agent that serves several clusters has a label with GroupLabelPrefix, and GroupSizeFlag tells a controller to make such agents.
const (
	GroupLabelPrefix = "agentgroup.projectsveltos.io/"
	GroupSizeFlag    = "agent-clusters-per-instance"
)

// ControllerRole recognises a controller by its image, or, where a mirror has renamed that, by its label and flags.
// The role is empty for any other Deployment.
func ControllerRole(deployment *object.Object) (role string, container *node.Node) {
	for _, c := range workload.Containers(deployment.Node) {
		repository, _ := workload.SplitImage(node.Text(c, "image"))
		hasFlags := workload.FlagValue(c, "report-mode") != "" || workload.FlagValue(c, "agent-in-mgmt-cluster") != ""
		for _, role := range []string{Classifier, AddonController} {
			if strings.HasSuffix(repository, "projectsveltos/"+role) ||
				hasFlags && (path.Base(repository) == role || deployment.Label(LabelControlPlane) == role) {
				return role, c
			}
		}
	}
	return "", nil
}
