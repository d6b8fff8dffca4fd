package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"precast.dev/precast/internal/shim/rpp"
)

// ErrNoVersion is an image whose tags are all of another form.
var ErrNoVersion = errors.New("no tag is a version such as v1.2.3")

// Version is a tag that is a semantic version. The zero value is an unknown version.
type Version struct {
	Tag    string
	number *semver.Version
}

// ParseVersion takes what d8 takes, so the v and the later numbers may be missing.
func ParseVersion(tag string) (Version, error) {
	number, err := semver.NewVersion(tag)
	if err != nil || rpp.CheckTag(tag) != nil {
		return Version{}, fmt.Errorf("%q is not a version such as v1.2.3", tag)
	}
	return Version{tag, number}, nil
}

// Known reports whether there is a version.
func (v Version) Known() bool { return v.number != nil }

// prerelease matches the suffixes that come before a release. To d8, any other names a build of it: v1.77.0-main, v1.30.2-eks-1.
var prerelease = regexp.MustCompile(`(?i)^(alpha|beta|rc|pre|snapshot)`)

// isStableOf reports whether the version may be chosen without being named. For its own binary, d8 takes no suffix at all.
func (v Version) isStableOf(image rpp.Image) bool {
	suffix := v.number.Prerelease()
	return suffix == "" || image != rpp.CLI && !prerelease.MatchString(suffix)
}

// Is reports whether both are one known version, with or without the v.
func (v Version) Is(other Version) bool {
	return v.Known() && other.Known() && v.number.Equal(other.number)
}

// upgrades reports whether the version is a later one of the other's major.
func (v Version) upgrades(other Version) bool {
	return v.number.Major() == other.number.Major() && v.number.GreaterThan(other.number)
}

func (v Version) String() string { return cmp.Or(v.Tag, "unknown") }

func newestFirst(tags []string) []Version {
	var versions []Version
	for _, tag := range tags {
		if version, err := ParseVersion(tag); err == nil {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, func(a, b Version) int { return cmp.Or(b.number.Compare(a.number), cmp.Compare(b.Tag, a.Tag)) })
	return versions
}

// Versions returns an image's versions, newest first.
func (s *Source) Versions(ctx context.Context, image rpp.Image) ([]Version, error) {
	client, err := s.client()
	if err != nil {
		return nil, err
	}
	tags, err := client.Tags(ctx, image)
	if errors.Is(err, rpp.ErrNotFound) {
		return nil, fmt.Errorf("the proxy has no %s: check the name, and that the cluster's registry holds it: %w", image.Name(), err)
	}
	return newestFirst(tags), err
}

// Choice is what the user asked for. The zero value is the newest stable version of the installed major.
type Choice struct {
	Version Version
	Major   *uint64
}

// allowsKeeping reports whether the installed version is an answer when no later one fits.
func (c Choice) allowsKeeping(installed Version) bool {
	if c.Version.Known() {
		return c.Version.Is(installed)
	}
	return installed.Known() && (c.Major == nil || *c.Major == installed.number.Major())
}

// candidates returns the versions to try, best first. None, without an error, means that the installed one is the newest.
func (s *Source) candidates(ctx context.Context, image rpp.Image, choice Choice, installed Version) ([]Version, error) {
	published, err := s.Versions(ctx, image)
	if err != nil {
		return nil, err
	}
	if choice.Version.Known() {
		return exactly(choice.Version, published)
	}
	upgrade := choice.allowsKeeping(installed)
	if upgrade && choice.Major == nil {
		choice.Major = new(installed.number.Major())
		s.mentionNewerMajor(image, published, *choice.Major)
	}
	matching := slices.DeleteFunc(slices.Clone(published), func(v Version) bool {
		return !v.isStableOf(image) || choice.Major != nil && v.number.Major() != *choice.Major ||
			upgrade && !v.number.GreaterThan(installed.number)
	})
	switch {
	case len(matching) > 0 || upgrade:
		return matching, nil
	case choice.Major != nil:
		return nil, fmt.Errorf("major %d has no stable version; %s", *choice.Major, offer(published))
	}
	return nil, fmt.Errorf("there is no stable version, and a pre-release needs --version; %s", offer(published))
}

func (s *Source) mentionNewerMajor(image rpp.Image, published []Version, major uint64) {
	isStable := func(v Version) bool { return v.isStableOf(image) }
	if i := slices.IndexFunc(published, isStable); i >= 0 && published[i].number.Major() > major {
		fmt.Fprintf(s.Log, "%s %s is a new major version: --use-major %d moves to it\n", image.Name(), published[i], published[i].number.Major())
	}
}

func exactly(wanted Version, published []Version) ([]Version, error) {
	i := slices.IndexFunc(published, func(v Version) bool { return v.Tag == wanted.Tag })
	if i < 0 {
		i = slices.IndexFunc(published, wanted.Is)
	}
	if i < 0 {
		return nil, fmt.Errorf("version %s is not published; %s", wanted, offer(published))
	}
	return published[i : i+1], nil
}

func offer(published []Version) string {
	if len(published) == 0 {
		return ErrNoVersion.Error()
	}
	var tags []string
	for _, version := range published[:min(len(published), 5)] {
		tags = append(tags, version.Tag)
	}
	return "the newest are " + strings.Join(tags, ", ")
}

// Change is what an install did. From is unknown after a first install, and is To if nothing changed.
type Change struct {
	Name     string
	From, To Version
	Path     string
	// Downloaded tells a forced install from a version that stays.
	Downloaded bool
	// Needed holds the plugins that were installed or updated for this one.
	Needed []Change
}

func (c Change) String() string {
	var lines []string
	for _, needed := range c.Needed {
		lines = append(lines, needed.String())
	}
	return strings.Join(append(lines, c.line()), "\n")
}

func (c Change) line() string {
	switch {
	case c.From.Is(c.To) && c.Downloaded:
		return fmt.Sprintf("%s %s is installed again at %s", c.Name, c.To, c.Path)
	case c.From.Is(c.To):
		return fmt.Sprintf("%s stays at %s", c.Name, c.To)
	case c.From.Known():
		return fmt.Sprintf("%s %s replaces %s at %s", c.Name, c.To, c.From, c.Path)
	}
	return fmt.Sprintf("%s %s is installed at %s", c.Name, c.To, c.Path)
}
