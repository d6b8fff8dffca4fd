package install

import (
	"fmt"
	"strings"
)

// refusal is why a version was passed over.
type refusal struct {
	version Version
	why     string
}

// refusals is in the order tried, newest first.
type refusals []refusal

// lines returns one line for each run of consecutive versions with the same reason, since a plugin may have hundreds of versions.
func (r refusals) lines() (lines []string) {
	for len(r) > 0 {
		versions, last := r[0].version.Tag, 0
		for last+1 < len(r) && r[last+1].why == r[0].why {
			last++
		}
		if last > 0 {
			versions += " down to " + r[last].version.Tag
		}
		lines, r = append(lines, versions+": "+r[0].why), r[last+1:]
	}
	return lines
}

func (r refusals) asError() error {
	return fmt.Errorf("requirements are not met:\n  %s", strings.Join(r.lines(), "\n  "))
}

func (s *Source) warnOfSkipped(name string, refused refusals) {
	for _, line := range refused.lines() {
		s.warn("%s: skipped %s", name, line)
	}
}
