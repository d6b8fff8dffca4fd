package diff

import (
	"fmt"
	"strings"
	"testing"
)

func TestLongListPacksAgentsOfAlternatingKinds(t *testing.T) {
	var members []string
	for i := range 2000 {
		members = append(members, fmt.Sprintf("first of Cluster/fleet/c%d", i), fmt.Sprintf("second of Cluster/fleet/c%d", i))
	}
	list := listWithin(members, 30000)
	if !strings.Contains(list, "All 4000") || strings.Count(list, " c1999") != 2 {
		t.Errorf("the list lacks members:\n%.300s", list)
	}
}
