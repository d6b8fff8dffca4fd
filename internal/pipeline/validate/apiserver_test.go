package validate

import (
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/testenv"
)

func TestAPIServerAgrees(t *testing.T) {
	config := testenv.APIServer(t)
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range verdicts {
		t.Run(v.name, func(t *testing.T) {
			url := strings.TrimSuffix(config.Host, "/") + collection(object.New(parse(t, v.base)))
			status, answer := dryRun(t, client, url, v.object(t))
			refused := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
			if !refused && status != http.StatusCreated || refused != (v.want != accepted && v.name != envTwice) {
				t.Errorf("the check says %q, and the server %d: %.500s", v.want, status, answer)
			}
		})
	}
}

func collection(o *object.Object) string {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(o.APIVersion, o.Kind))
	root := path.Join("/apis", o.APIVersion)
	if o.Group == "" {
		root = "/api/v1"
	}
	if o.Namespace != "" {
		root = path.Join(root, "namespaces", o.Namespace)
	}
	return path.Join(root, resource.Resource)
}

// dryRun sends the bytes as they are: a typed or dynamic client would refuse some of them itself.
func dryRun(t *testing.T, client *http.Client, url string, o *object.Object) (int, []byte) {
	t.Helper()
	body := strings.NewReader(string(node.JSON(o.Node)))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"?dryRun=All&fieldValidation=Strict", body)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, answer
}
