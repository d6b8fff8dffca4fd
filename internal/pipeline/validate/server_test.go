package validate

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/testenv"
)

var answersFile = flag.String("answers", "", "a file that keeps the API server's answers between runs, for work on the rules")

// server asks a real API server, which it starts for the first object that has no answer yet.
type server struct {
	t        *testing.T
	client   *http.Client
	host     string
	answers  map[string]outcome
	requests int
}

func newServer(t *testing.T) *server {
	t.Helper()
	s := &server{t: t, answers: map[string]outcome{}}
	if *answersFile == "" {
		return s
	}
	if content, err := os.ReadFile(*answersFile); err == nil {
		s.must(json.Unmarshal(content, &s.answers))
	}
	t.Cleanup(func() {
		content, err := json.Marshal(s.answers)
		s.must(err)
		s.must(os.WriteFile(*answersFile, content, 0o600))
	})
	return s
}

func (s *server) must(err error) {
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *server) judge(tree *node.Node) outcome {
	key := fmt.Sprintf("%x", sha256.Sum256(node.JSON(tree)))
	if _, known := s.answers[key]; !known {
		s.answers[key] = s.ask(object.New(tree))
	}
	return s.answers[key]
}

func (s *server) ask(o *object.Object) outcome {
	if s.client == nil {
		config := testenv.APIServer(s.t)
		client, err := rest.HTTPClientFor(config)
		s.must(err)
		s.client, s.host = client, strings.TrimSuffix(config.Host, "/")
	}
	s.requests++
	status, body := dryRun(s.t, s.client, s.host+collection(o), o)
	answer, err := node.FromJSON(body)
	s.must(err)
	switch status {
	case http.StatusCreated:
		lost := missing(node.Get(o.Node, "spec", "template", "spec"), node.Get(answer, "spec", "template", "spec"), nil)
		return outcome{Dropped: len(lost) > 0, Detail: fmt.Sprint("accepted, and dropped ", lost)}
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
	default:
		s.t.Errorf("the server gave no verdict on %s: %s", node.JSON(o.Node), body)
	}
	return outcome{Refused: true, Detail: node.Text(answer, "message")}
}

// missing lists the values that were sent, are not empty, and did not come back.
func missing(sent, stored *node.Node, path node.Path) (lost []string) {
	if node.IsScalar(sent) && stored == nil && !slices.Contains([]string{"", "0", "false"}, sent.Value) {
		return []string{path.String()}
	}
	for key, value := range node.Fields(sent) {
		lost = append(lost, missing(value, node.Get(stored, key), path.Child(key))...)
	}
	for i, item := range node.Items(sent) {
		if node.Get(stored, fmt.Sprint(i)) == nil {
			return append(lost, path.Index(i).String())
		}
		lost = append(lost, missing(item, node.Get(stored, fmt.Sprint(i)), path.Index(i))...)
	}
	return lost
}
