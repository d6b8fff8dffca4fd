package admission

import "strings"

const (
	defaultRegistry  = "docker.io"
	defaultNamespace = "library/"
	defaultTag       = ":latest"
)

// ImageSpellings returns an image as it is written, and then with what a container runtime fills in: the registry, the tag, and both.
func ImageSpellings(image string) []string {
	names := []string{image}
	if full := fullName(image); full != image {
		names = append(names, full)
	}
	if isUntagged(image) {
		for _, name := range names {
			names = append(names, name+defaultTag)
		}
	}
	return names
}

// fullName does as reference.ParseNormalizedNamed, without the regular expressions that would slow every review.
func fullName(image string) string {
	registry, path, hasSlash := strings.Cut(image, "/")
	switch {
	case !hasSlash || !strings.ContainsAny(registry, ".:") && registry != "localhost" && registry == strings.ToLower(registry):
		path = image
	case registry != defaultRegistry && registry != "index."+defaultRegistry:
		return image
	}
	if !strings.Contains(path, "/") {
		path = defaultNamespace + path
	}
	return defaultRegistry + "/" + path
}

// shortName leaves out the registry and namespace that a container runtime would fill in.
func shortName(image string) string {
	full := fullName(image)
	for _, prefix := range []string{defaultRegistry + "/" + defaultNamespace, defaultRegistry + "/"} {
		if short, found := strings.CutPrefix(full, prefix); found && fullName(short) == full {
			return short
		}
	}
	return full
}

// isUntagged reports an image with neither tag nor digest. A colon before the last slash is a port's.
func isUntagged(image string) bool {
	return !strings.Contains(image[strings.LastIndex(image, "/")+1:], ":")
}
