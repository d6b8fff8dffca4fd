package rbacdiff

import (
	"cmp"
	"fmt"
	"slices"
)

// group joins rights that differ in only one list, so that the result means exactly the same.
func group(rights []Right) []Right {
	for _, list := range []func(*Right) *[]string{
		func(r *Right) *[]string { return &r.Verbs },
		func(r *Right) *[]string { return &r.Names },
		func(r *Right) *[]string { return &r.Resources },
		func(r *Right) *[]string { return &r.URLs },
		func(r *Right) *[]string { return &r.Namespaces },
	} {
		rights = join(rights, list)
	}
	slices.SortFunc(rights, func(a, b Right) int {
		return cmp.Or(cmp.Compare(a.Scope, b.Scope), slices.Compare(a.Namespaces, b.Namespaces), cmp.Compare(a.Role, b.Role),
			slices.Compare(a.URLs, b.URLs), slices.Compare(a.Resources, b.Resources), slices.Compare(a.Names, b.Names),
			slices.Compare(a.Verbs, b.Verbs))
	})
	return rights
}

func join(rights []Right, list func(*Right) *[]string) []Right {
	var joined []Right
	places := map[string]int{}
	for i := range rights {
		own := list(&rights[i])
		values := *own
		if len(values) == 0 { // No names means every name, which joins with nothing.
			joined = append(joined, rights[i])
			continue
		}
		*own = nil
		key := rights[i].key()
		if _, seen := places[key]; !seen {
			places[key], joined = len(joined), append(joined, rights[i])
		}
		into := list(&joined[places[key]])
		*into = append(*into, values...)
	}
	for i := range joined {
		slices.Sort(*list(&joined[i]))
	}
	return joined
}

func (r Right) key() string {
	return fmt.Sprintf("%q %q %s %t", [][]string{r.Verbs, r.Resources, r.Names, r.URLs, r.Namespaces, r.Except}, r.Role, r.Scope, r.Partial)
}
