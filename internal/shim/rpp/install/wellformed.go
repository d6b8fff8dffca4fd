package install

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
)

// check returns what makes d8 refuse the contract. d8 reads every installed contract before it runs a plugin, so one such would stop them all.
func (c Contract) check() error {
	for _, field := range []string{"env", "flags"} {
		var entries []struct{ Name string }
		if list, ok := c.published[field]; ok && json.Unmarshal(list, &entries) != nil {
			return fmt.Errorf("%s is not a list of {name: TEXT}", field)
		}
	}
	modules, listOf := c.Requirements.Modules, map[string]string{}
	claim := func(list string, members []requirement) error {
		for _, m := range members {
			if other := cmp.Or(listOf[m.Name], list); other != list {
				return fmt.Errorf("module %s is in both %s and %s", m.Name, other, list)
			}
			listOf[m.Name] = list
		}
		return nil
	}
	claimGroups := func(list string, groups []moduleGroup) error {
		for i, group := range groups {
			if group.Name == "" || slices.ContainsFunc(groups[:i], func(g moduleGroup) bool { return g.Name == group.Name }) {
				return fmt.Errorf("%s[%d] has no name of its own", list, i)
			}
			if err := cmp.Or(group.check(), claim(list, group.Modules)); err != nil {
				return err
			}
		}
		return nil
	}
	return cmp.Or(claim("mandatory", modules.Mandatory), claim("conditional", modules.Conditional),
		claimGroups("anyOf", modules.AnyOf), claimGroups("noneOf", modules.NoneOf))
}

func (g moduleGroup) check() error {
	if len(g.Modules) == 0 {
		return fmt.Errorf("group %s has no module", g.Name)
	}
	for i, m := range g.Modules {
		if m.Name == "" || slices.ContainsFunc(g.Modules[:i], func(other requirement) bool { return other.Name == m.Name }) {
			return fmt.Errorf("module %d of group %s has no name of its own", i, g.Name)
		}
		if _, err := semver.NewConstraint(cmp.Or(m.Constraint, "*")); err != nil {
			return fmt.Errorf("%q in group %s is not a version constraint", m.Constraint, g.Name)
		}
	}
	return nil
}
