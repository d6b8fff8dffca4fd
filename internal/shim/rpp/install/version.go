package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// ParseVersion takes all three numbers, so that tags such as 20260101 and v2 are not releases.
func ParseVersion(tag string) (Version, error) {
	number, err := semver.StrictNewVersion(strings.TrimPrefix(tag, "v"))
	if err != nil || rpp.CheckTag(tag) != nil {
		return Version{}, fmt.Errorf("%q is not a version such as v1.2.3", tag)
	}
	return Version{tag, number}, nil
}

// Known reports whether there is a version.
func (v Version) Known() bool { return v.number != nil }

// Stable reports whether the version is not a pre-release.
func (v Version) Stable() bool { return v.Known() && v.number.Prerelease() == "" }

// Is reports whether both are one known version, with or without the v.
func (v Version) Is(other Version) bool {
	return v.Known() && other.Known() && v.number.Equal(other.number)
}

// release is the number without its pre-release.
func (v Version) release() *semver.Version {
	return semver.New(v.number.Major(), v.number.Minor(), v.number.Patch(), "", "")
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

// candidates returns the versions to try, best first. None, without an error, means that the installed one is the newest.
func (s *Source) candidates(ctx context.Context, image rpp.Image, choice Choice, installed Version) ([]Version, error) {
	published, err := s.Versions(ctx, image)
	if err != nil {
		return nil, err
	}
	if choice.Version.Known() {
		return exactly(choice.Version, published)
	}
	upgrade := installed.Known() && (choice.Major == nil || *choice.Major == installed.number.Major())
	if upgrade && choice.Major == nil {
		choice.Major = new(installed.number.Major())
		s.mentionNewerMajor(image, published, *choice.Major)
	}
	matching := slices.DeleteFunc(slices.Clone(published), func(v Version) bool {
		return !v.Stable() || choice.Major != nil && v.number.Major() != *choice.Major ||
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
	if i := slices.IndexFunc(published, Version.Stable); i >= 0 && published[i].number.Major() > major {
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
}

func (c Change) String() string {
	switch {
	case c.From.Is(c.To):
		return fmt.Sprintf("%s stays at %s", c.Name, c.To)
	case c.From.Known():
		return fmt.Sprintf("%s %s replaces %s at %s", c.Name, c.To, c.From, c.Path)
	}
	return fmt.Sprintf("%s %s is installed at %s", c.Name, c.To, c.Path)
}
