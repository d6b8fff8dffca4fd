package fn_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"precast.dev/precast/fn"
)

func ExampleRender() {
	var manifests bytes.Buffer
	if _, err := fn.Render(&manifests, []string{"../examples/fleet"}, fn.Options{GeneratedOnly: true}); err != nil {
		fmt.Println(err)
	}
	fmt.Println(strings.Count(manifests.String(), "kind: Deployment\n"), "agents")
	// Output: 12 agents
}

func TestRefusalWritesNothing(t *testing.T) {
	var manifests bytes.Buffer
	findings, err := fn.Render(&manifests, []string{"../fixtures/sveltos/refused-version/input"}, fn.Options{})
	if _, refused := errors.AsType[*fn.RefusedError](err); !refused || manifests.Len() > 0 {
		t.Fatalf("got %v and %d bytes", err, manifests.Len())
	}
	if len(findings) != 1 || findings[0].Code != "UntestedSveltosVersion" || findings[0].Object != "RenderConfig/fleet" || findings[0].Line != 8 {
		t.Errorf("got %+v", findings)
	}
}

func TestRunReportsAFailedWrite(t *testing.T) {
	closed, w := io.Pipe()
	if err := closed.Close(); err != nil {
		t.Fatal(err)
	}
	_, err := fn.Run(strings.NewReader("apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems: []\n"), w)
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
