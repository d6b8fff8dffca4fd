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

// images returns the object and those of its images that a rule is about.
// Where its author could no longer comply, only new images count: otherwise
// a new rule would keep controllers from scaling down or removing a finalizer.
func (c *call) images() (*node.Node, []kinds.Image, error) {
	tree, err := c.current.tree()
	if err != nil || c.SubResource == "status" {
		return tree, nil, err
	}
	images := kinds.Images(c.id(), tree)
	if c.hasFixedPods(tree) {
		images = slices.DeleteFunc(images, c.hadImage)
	}
	return tree, images, nil
}

// hadImage reports whether the old object has the same image in the same container or volume.
func (c *call) hadImage(image kinds.Image) bool {
	old, _ := c.old.tree() // One that cannot be read has none.
	return slices.ContainsFunc(kinds.Images(c.id(), old), func(before kinds.Image) bool {
		return before.Holder == image.Holder && before.Name == image.Name && before.Reference == image.Reference
	})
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
			names := ImageSpellings(i.Reference)
			if short := shortName(i.Reference); short != i.Reference {
				names = append(names, ImageSpellings(short)...)
			}
			match := slices.IndexFunc(names, forbidden.MatchString)
			if match < 0 {
				continue
			}
			faults = append(faults, fmt.Sprintf("%s %s uses the image %s%s", i.Holder, i.Name, i.Reference, alsoKnownAs(i.Reference, names[match])))
			violations = append(violations, Violation{i.Path, fmt.Sprintf("%s; images that match %s are forbidden", faults[len(faults)-1], forbidden)})
		}
		if len(faults) > 0 {
			return deny("%s; images that match %s are forbidden", strings.Join(faults, ", and "), forbidden).at(violations), err
		}
		return allow(), err
	}, nil
}

// alsoKnownAs explains a match that the image does not show as it is written.
func alsoKnownAs(image, matched string) string {
	switch matched {
	case image:
		return ""
	case image + defaultTag:
		return " (no tag means " + defaultTag + ")"
	}
	return " (the same as " + matched + ")"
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
			if image := rewrite(rules, i.Reference); image != i.Reference && !c.leavesToPods(rules, i) {
				edit.set(i.Path, node.String(image))
			}
		}
		return edit.outcome(), nil
	}, nil
}

// leavesToPods reports an image that earlier releases did not rewrite, in a template that may be running.
// An edit would restart its pods on an upgrade, so they get it as they are created.
func (c *call) leavesToPods(rules []replacement, i kinds.Image) bool {
	matchesAsWritten := slices.ContainsFunc(rules, func(r replacement) bool { return r.find.MatchString(i.Reference) })
	return (i.Holder == "volume" || !matchesAsWritten) && c.Kind != "Pod" && (c.Generated || c.hadImage(i))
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

// rewrite applies the first rule that matches, to the first spelling that any rule matches.
func rewrite(rules []replacement, image string) string {
	for _, name := range ImageSpellings(image) {
		if i := slices.IndexFunc(rules, func(r replacement) bool { return r.find.MatchString(name) }); i >= 0 {
			if rewritten := rules[i].find.ReplaceAllString(name, rules[i].replace); rewritten != name && !isCachedTwice(rules, image, rewritten) {
				return rewritten
			}
			break
		}
	}
	return image
}

// isCachedTwice reports an image that already points at a rule's registry, and would get it again.
// An image passes the rules in the render, in its workload and once more in its Pod.
func isCachedTwice(rules []replacement, image, rewritten string) bool {
	return slices.ContainsFunc(rules, func(r replacement) bool {
		prefix, _, _ := strings.Cut(r.replace, "$")
		registry, _, hasRegistry := strings.Cut(prefix, "/")
		return hasRegistry && registry != "" && strings.HasPrefix(image, prefix) && strings.LastIndex(rewritten, registry+"/") > 0
	})
}
