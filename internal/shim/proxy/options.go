package proxy

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
)

// Options configures a Proxy.
type Options struct {
	// Upstream is the API server. Its credential is used only to watch Namespaces, never for a caller's request.
	Upstream *rest.Config
	// Namespaces are candidates for merging, whether or not they exist.
	Namespaces []string
	// NamespaceSelector selects the candidates by label, as an alternative to Namespaces.
	NamespaceSelector string
	// OwnNamespaces serves lists and watches of the Namespaces that a caller may get, and makes its access reviews agree with what is served.
	OwnNamespaces bool
	// Recheck is how often a watch reviews its caller's access.
	Recheck time.Duration
	// BookmarkInterval is how often a merged watch sends a bookmark. Default: 1m.
	BookmarkInterval time.Duration
	// Registerer receives the metrics, if set.
	Registerer prometheus.Registerer
	// Log defaults to none.
	Log *slog.Logger
}

// Validate checks the options. Its errors name the flags of precast-shim proxy.
func (o Options) Validate() error {
	if o.Recheck <= 0 {
		return errors.New("--recheck must be above 0")
	}
	if (len(o.Namespaces) == 0) == (strings.TrimSpace(o.NamespaceSelector) == "") {
		return errors.New("pass either --namespaces or --namespace-selector")
	}
	for _, name := range o.Namespaces {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("--namespaces: %q is not a namespace's name: use up to 63 lower-case letters, digits and inner hyphens", name)
		}
	}
	if _, err := labels.Parse(o.NamespaceSelector); err != nil {
		return fmt.Errorf("--namespace-selector: %w", err)
	}
	return nil
}
