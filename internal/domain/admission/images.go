package admission

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

func runsPods(kind string) bool {
	return slices.ContainsFunc([]string{"", "apps", "batch", schemas.RolloutsGroup}, func(group string) bool {
		return kinds.PodSpecPath(object.ID{Group: group, Kind: kind}) != nil
	})
}

type containerImage struct {
	path             node.Path
	container, image string
}

func imagesOf(id object.ID, tree *node.Node) []containerImage {
	var images []containerImage
	for path, container := range kinds.Containers(id, tree) {
		if image := node.Text(container, "image"); image != "" {
			images = append(images, containerImage{path.Child("image"), node.Text(container, "name"), image})
		}
	}
	return images
}

// images returns the object and those of its images that a rule is about.
// Where its author could no longer comply, only new images count: otherwise
// a new rule would keep controllers from scaling down or removing a finalizer.
func (c *call) images() (*node.Node, []containerImage, error) {
	tree, err := c.current.tree()
	if err != nil || c.SubResource == "status" {
		return tree, nil, err
	}
	images := imagesOf(c.id(), tree)
	if !c.hasFixedPods(tree) {
		return tree, images, nil
	}
	old, err := c.old.tree()
	before := imagesOf(c.id(), old)
	return tree, slices.DeleteFunc(images, func(i containerImage) bool {
		return slices.ContainsFunc(before, func(b containerImage) bool { return b.container == i.container && b.image == i.image })
	}), err
}

func (c *call) hasFixedPods(tree *node.Node) bool {
	return c.Operation == "UPDATE" && (c.Kind == "Pod" || c.Kind == "Job" || c.Kind == "ReplicaSet" || isTerminating(tree))
}

func isTerminating(tree *node.Node) bool {
	return node.IsString(node.Get(tree, "metadata", "deletionTimestamp"))
}

func newForbidTag(configuration string, _ Environment) (runner, error) {
	var config struct {
		TagToForbid string `json:"tagToForbid"`
	}
	if err := configure(configuration, &config); err != nil {
		return nil, err
	}
	if config.TagToForbid == "" {
		return nil, errors.New("set tagToForbid to a pattern for the whole image, such as ':latest$'")
	}
	forbidden, err := regexp.Compile(config.TagToForbid)
	if err != nil {
		return nil, fmt.Errorf("tagToForbid: %w", err)
	}
	return func(_ context.Context, c *call) (outcome, error) {
		_, images, err := c.images()
		var faults []string
		var violations []Violation
		for _, i := range images {
			switch {
			case forbidden.MatchString(i.image):
				faults = append(faults, fmt.Sprintf("container %s uses the image %s", i.container, i.image))
			case isUntagged(i.image) && forbidden.MatchString(i.image+":latest"):
				faults = append(faults, fmt.Sprintf("container %s uses the image %s (no tag means :latest)", i.container, i.image))
			default:
				continue
			}
			violations = append(violations, Violation{i.path, fmt.Sprintf("%s; images that match %s are forbidden", faults[len(faults)-1], forbidden)})
		}
		if len(faults) > 0 {
			return deny("%s; images that match %s are forbidden", strings.Join(faults, ", and "), forbidden).at(violations), err
		}
		return allow(), err
	}, nil
}

// isUntagged reports an image with neither tag nor digest. A colon before the last slash is a port's.
func isUntagged(image string) bool {
	return !strings.Contains(image[strings.LastIndex(image, "/")+1:], ":")
}

type replacement struct {
	find    *regexp.Regexp
	replace string
}

func newRegistryCache(configuration string, _ Environment) (runner, error) {
	rules, err := readReplacements(configuration)
	if err != nil {
		return nil, err
	}
	return func(_ context.Context, c *call) (outcome, error) {
		tree, images, err := c.images()
		if err != nil {
			return allow(), err
		}
		edit := editor{tree: tree}
		for _, i := range images {
			if image := rewrite(rules, i.image); image != i.image {
				edit.set(i.path, node.String(image))
			}
		}
		return edit.outcome(), nil
	}, nil
}

func readReplacements(configuration string) ([]replacement, error) {
	var config struct {
		Replacements []struct {
			Find    string `json:"find"`
			Replace string `json:"replace"`
		} `json:"replacements"`
	}
	if err := configure(configuration, &config); err != nil {
		return nil, err
	}
	if len(config.Replacements) == 0 {
		return nil, errors.New("list at least one {find, replace} under replacements")
	}
	var rules []replacement
	for i, r := range config.Replacements {
		if r.Find == "" {
			return nil, fmt.Errorf("replacements[%d]: set find to a pattern", i)
		}
		find, err := regexp.Compile(r.Find)
		if err != nil {
			return nil, fmt.Errorf("replacements[%d].find: %w", i, err)
		}
		if group := unknownGroup(find, r.Replace); group != "" {
			return nil, fmt.Errorf("replacements[%d].replace: find has no group %s; write a group that text follows as in ${1}", i, group)
		}
		rules = append(rules, replacement{find, r.Replace})
	}
	return rules, nil
}

// unknownGroup returns a reference that would expand to nothing in every image, as $1_cache does.
func unknownGroup(find *regexp.Regexp, replace string) string {
	for _, match := range regexp.MustCompile(`\$(?:\$|(\w+)|\{(\w+)\})`).FindAllStringSubmatch(replace, -1) {
		name := match[1] + match[2]
		number, err := strconv.Atoi(name)
		if name != "" && find.SubexpIndex(name) < 0 && (err != nil || number > find.NumSubexp()) {
			return match[0]
		}
	}
	return ""
}

// rewrite applies the first rule that matches. An image passes here in the render, in its workload
// and again in its Pod, so one that already points at a rule's registry does not get that twice.
func rewrite(rules []replacement, image string) string {
	i := slices.IndexFunc(rules, func(r replacement) bool { return r.find.MatchString(image) })
	if i < 0 {
		return image
	}
	rewritten := rules[i].find.ReplaceAllString(image, rules[i].replace)
	for _, r := range rules {
		prefix, _, _ := strings.Cut(r.replace, "$")
		registry, _, hasRegistry := strings.Cut(prefix, "/")
		if hasRegistry && registry != "" && strings.HasPrefix(image, prefix) && strings.LastIndex(rewritten, registry+"/") > 0 {
			return image
		}
	}
	return rewritten
}
