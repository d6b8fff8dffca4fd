package golden

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/pipeline/load"
)

// A comment on its separator keeps a document from being known by its text, so it is parsed.
func TestKnownDocumentsCompareAsParsedOnes(t *testing.T) {
	c, fleet := Case(t.TempDir()), "{apiVersion: precast.dev/v1alpha1, kind: RenderConfig, metadata: {name: a}, spec: {sveltos: {version: v1.12.0}}}\n"
	for i := range 6 {
		fleet += fmt.Sprintf("---\n{apiVersion: lib.projectsveltos.io/v1beta1, kind: SveltosCluster, metadata: {name: c%d, namespace: a}, spec: {}}\n", i)
	}
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	check(os.Mkdir(c.input(), 0o700))
	check(os.WriteFile(filepath.Join(c.input(), "fleet.yaml"), []byte(fleet), 0o600))
	result, file := c.render(load.Options{}), filepath.Join(c.expected(), streamFile(""))
	check(c.Update(result))
	written, err := os.ReadFile(file)
	check(err)
	compare := func(separator string, documents []string) []Difference {
		check(os.WriteFile(file, []byte(separator+strings.Join(documents, separator)), 0o600))
		differences, err := c.Compare(result)
		check(err)
		for i := range differences {
			differences[i].mismatch = nil
		}
		return differences
	}
	for seed := range uint64(40) {
		random, documents := rand.New(rand.NewPCG(seed, 0)), strings.Split(string(written), "---\n")[1:]
		random.Shuffle(len(documents), reflect.Swapper(documents))
		switch i := random.IntN(len(documents)); seed % 4 {
		case 1:
			documents = slices.Delete(documents, i, i+1)
		case 2:
			documents = append(documents, documents[i])
		case 3:
			documents[i] += "extra: field\n"
		}
		if got, want := compare("---\n", documents), compare("--- # parsed\n", documents); !reflect.DeepEqual(got, want) || (len(got) == 0) != (seed%4 == 0) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}
