package webhook

import "testing"

func TestOneConfigurationIsEnoughToBeReady(t *testing.T) {
	c := newCluster(t, home)
	stream, err := render(t, goPlugin{}.policy("  - {"+forbidTag+"}\n  webhook: {namespace: "+home+"}"))
	check(t, err)
	c.apply(t, stream)
	c.runPod(t, nil, t.TempDir())
}
