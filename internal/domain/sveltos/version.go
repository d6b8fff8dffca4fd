package sveltos

import "github.com/Masterminds/semver/v3"

// CanonicalVersion returns a version as Sveltos writes it, vMAJOR.MINOR.PATCH[-PRERELEASE], or "" if it is no version.
func CanonicalVersion(version string) string {
	v, err := semver.NewVersion(version)
	if err != nil {
		return ""
	}
	return "v" + semver.New(v.Major(), v.Minor(), v.Patch(), v.Prerelease(), "").String()
}

// IsAtLeast reports whether a version is valid, and is the given release or a later one.
func IsAtLeast(version, release string) bool {
	v, err := semver.NewVersion(version)
	return err == nil && !v.LessThan(semver.MustParse(release))
}

// IsAfterLine reports whether a version is valid, and of a later release line than one such as v1.14.
func IsAfterLine(version, line string) bool {
	return IsAtLeast(version, semver.MustParse(line).IncMinor().String()+"-0")
}
