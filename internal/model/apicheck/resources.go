package apicheck

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"precast.dev/precast/internal/model/node"
)

var standardResources = []string{"cpu", "ephemeral-storage", "memory"}

func (c *checker) resources(path node.Path, resources corev1.ResourceRequirements) {
	c.quantities(path.Child("limits"), resources.Limits)
	c.quantities(path.Child("requests"), resources.Requests)
	for name, request := range resources.Requests {
		limit, limited := resources.Limits[name]
		// The server rounds before it compares.
		request.RoundUp(resource.Milli)
		limit.RoundUp(resource.Milli)
		at := path.Child("requests", string(name))
		switch {
		case limited && limit.Sign() >= 0 && request.Cmp(limit) > 0:
			c.refuse(at, "is above its limit", fmt.Sprintf("lower the request of %s, or raise the limit of %s", &request, &limit))
		case !mayOvercommit(string(name)) && (!limited || request.Cmp(limit) != 0):
			c.refuse(at, "must equal its limit", "set the limit to "+request.String())
		}
	}
}

func (c *checker) quantities(list node.Path, quantities corev1.ResourceList) {
	for name, quantity := range quantities {
		path := list.Child(string(name))
		if strings.Contains(string(name), "/") || isHugePages(string(name)) {
			c.text(path, string(name), labelKey)
		} else {
			requiredEnum(c, path, name, standardResources...)
		}
		if quantity.Sign() < 0 {
			c.refuse(path, quantity.String()+" is negative", "write 0 or more")
		}
	}
}

func isHugePages(name string) bool { return strings.HasPrefix(name, corev1.ResourceHugePagesPrefix) }

func mayOvercommit(name string) bool {
	native := !strings.Contains(name, "/") || strings.Contains(name, corev1.ResourceDefaultNamespacePrefix)
	return native && !isHugePages(name)
}
