package apicheck

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"precast.dev/precast/internal/model/node"
)

var standardResources = []string{"cpu", "ephemeral-storage", "memory"}

var resourceRules = []typeRules{
	rulesFor(nil, (*checker).resources),
	rulesFor[corev1.ResourceClaim](fields{"name": required, "request": is(dnsLabel)}),
	rulesFor(fields{"name": mustBe(dnsLabel), "resourceClaimName resourceClaimTemplateName": is(subdomain)}, oneAlternative[corev1.PodResourceClaim]),
}

func (c *checker) resources(path node.Path, resources *corev1.ResourceRequirements) {
	c.amounts(path.Child("limits"), resources.Limits)
	c.amounts(path.Child("requests"), resources.Requests)
	c.hugePagesNeedCompute(path, resources.Limits, resources.Requests)
	for name, request := range resources.Requests {
		limit, limited := resources.Limits[name]
		at := path.Child("requests", string(name))
		switch {
		case limited && limit.Sign() >= 0 && request.Cmp(limit) > 0:
			c.refuse(at, "is above its limit", fmt.Sprintf("lower the request of %s, or raise the limit of %s", &request, &limit))
		case !mayOvercommit(string(name)) && (!limited || request.Cmp(limit) != 0):
			c.refuse(at, "must equal its limit", "set the limit to "+request.String())
		}
	}
}

// quantities checks a list of resources that stands alone.
func (c *checker) quantities(path node.Path, list corev1.ResourceList) {
	c.amounts(path, list)
	c.hugePagesNeedCompute(path, list)
}

// amounts checks each resource of a list. It rounds them up to thousandths, as the server does before it compares any.
func (c *checker) amounts(list node.Path, quantities corev1.ResourceList) {
	for key, quantity := range quantities {
		name, path := string(key), list.Child(string(key))
		quantity.RoundUp(resource.Milli)
		quantities[key] = quantity
		c.resourceName(path, name)
		switch {
		case quantity.Sign() < 0:
			c.refuse(path, quantity.String()+" is negative", "write 0 or more")
		case isExtended(name) && quantity.MilliValue()%1000 != 0:
			c.refuse(path, quantity.String()+" is not a whole number", "write a whole number: an extended resource cannot be divided")
		case isHugePages(name):
			c.wholePages(path, strings.TrimPrefix(name, corev1.ResourceHugePagesPrefix), quantity)
		}
	}
}

func (c *checker) resourceName(path node.Path, name string) {
	switch {
	case !strings.Contains(name, "/") && !isHugePages(name):
		requiredEnum(c, path, name, standardResources...)
	case isExtended(name) && strings.HasPrefix(name, corev1.DefaultResourceRequestsPrefix):
		c.refuse(path, "is the name of a quota, not of a resource", "leave out "+corev1.DefaultResourceRequestsPrefix)
	default:
		c.text(path, name, labelKey)
	}
}

func (c *checker) wholePages(path node.Path, pageSize string, quantity resource.Quantity) {
	size, err := resource.ParseQuantity(pageSize)
	switch {
	case err != nil || size.Sign() <= 0 || size.MilliValue()%1000 != 0:
		c.refuse(path, fmt.Sprintf("%.100q is not a page size", pageSize), "name the resource like hugepages-2Mi")
	case quantity.Value()%size.Value() != 0:
		c.refuse(path, quantity.String()+" is not a whole number of pages", "write a multiple of "+pageSize)
	}
}

func (c *checker) hugePagesNeedCompute(path node.Path, lists ...corev1.ResourceList) {
	var hugePages, compute bool
	for _, list := range lists {
		for name := range list {
			hugePages, compute = hugePages || isHugePages(string(name)), compute || isCompute(name)
		}
	}
	if hugePages && !compute {
		c.refuse(path, "has huge pages, but neither cpu nor memory", "add an amount of cpu or memory")
	}
}

func isCompute(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory
}

func isHugePages(name string) bool { return strings.HasPrefix(name, corev1.ResourceHugePagesPrefix) }

func isExtended(name string) bool {
	return strings.Contains(name, "/") && !strings.Contains(name, corev1.ResourceDefaultNamespacePrefix)
}

func mayOvercommit(name string) bool { return !isExtended(name) && !isHugePages(name) }

func (c *checker) claims(list node.Path, claims []corev1.ResourceClaim, declared []corev1.PodResourceClaim) {
	for i, claim := range claims {
		path := list.Index(i).Child("name")
		if claim.Name != "" && !slices.ContainsFunc(declared, func(d corev1.PodResourceClaim) bool { return d.Name == claim.Name }) {
			c.refuse(path, fmt.Sprintf("there is no resource claim %.100q", claim.Name), "add it to spec.template.spec.resourceClaims, or remove it here")
		}
		// A claim without a request stands for all of its requests.
		if slices.ContainsFunc(claims[:i], func(earlier corev1.ResourceClaim) bool {
			return earlier.Name == claim.Name && (earlier.Request == claim.Request || earlier.Request == "" || claim.Request == "")
		}) {
			c.refuse(path, fmt.Sprintf("%.100q overlaps an earlier item", claim.Name), "list the claim once, or once for each request")
		}
	}
}

// podResources checks the resources of a whole pod against those of its containers.
func (c *checker) podResources(spec node.Path, pod *corev1.PodSpec) {
	if pod.Resources == nil {
		return
	}
	path := spec.Child("resources")
	c.forbid(path.Child("claims"), pod.Resources.Claims != nil, "for a whole pod")
	for field, list := range map[string]corev1.ResourceList{"limits": pod.Resources.Limits, "requests": pod.Resources.Requests} {
		for name, amount := range list {
			at, hugePages := path.Child(field, string(name)), isHugePages(string(name))
			c.forbid(at, !hugePages && !isCompute(name), "for a whole pod, which takes only cpu, memory and huge pages")
			if needed := peak(pod, field, name); (field == "requests" || hugePages) && amount.Sign() >= 0 && needed.Cmp(amount) > 0 {
				c.refuse(at, "is below the "+field+" of the containers together", "write at least "+needed.String())
			}
		}
	}
	for i := range pod.Containers {
		for name, limit := range pod.Containers[i].Resources.Limits {
			if podLimit, limited := pod.Resources.Limits[name]; limited && limit.Cmp(podLimit) > 0 {
				c.refuse(spec.Child("containers", strconv.Itoa(i), "resources", "limits", string(name)), "is above the limit of the whole pod",
					fmt.Sprintf("write at most %s, or raise the pod's limit to %s", &podLimit, &limit))
			}
		}
	}
}

// peak is the most of a resource that a pod's containers need at one time. Sidecars run beside all that starts after them.
func peak(pod *corev1.PodSpec, field string, name corev1.ResourceName) resource.Quantity {
	amount := func(container *corev1.Container) resource.Quantity {
		if field == "limits" {
			return container.Resources.Limits[name].DeepCopy()
		}
		return container.Resources.Requests[name].DeepCopy()
	}
	var running, most resource.Quantity
	for i := range pod.InitContainers {
		during := amount(&pod.InitContainers[i])
		if during.Add(running); during.Cmp(most) > 0 {
			most = during.DeepCopy()
		}
		if isSidecar(&pod.InitContainers[i]) {
			running = during
		}
	}
	for i := range pod.Containers {
		running.Add(amount(&pod.Containers[i]))
	}
	if running.Cmp(most) > 0 {
		return running
	}
	return most
}
