package proxy

import (
	"crypto/sha256"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// caller holds the headers that identify a request's sender. The proxy forwards them, and leaves authentication to the API server.
type caller struct {
	header http.Header
}

func callerOf(r *http.Request) caller {
	header := http.Header{}
	for name, values := range r.Header {
		if name == "Authorization" || name == "User-Agent" || strings.HasPrefix(name, "Impersonate-") {
			header[name] = values
		}
	}
	if token := protocolToken(r); token != "" && header.Get("Authorization") == "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return caller{header}
}

// fingerprint is the caller's key in caches. It is a hash, so that the caches hold no token.
func (c caller) fingerprint() [sha256.Size]byte {
	return sha256.Sum256(marshal(c.header))
}

// request is a cluster-wide list or watch by a caller with a credential.
type request struct {
	http     *http.Request
	caller   caller
	resource schema.GroupVersionResource
	root     string // /api/VERSION or /apis/GROUP/VERSION
	query    url.Values
	options  internalversion.ListOptions
}

const rootPattern = `^(/(?:api|apis/([a-z0-9][a-z0-9.-]*))/([a-z0-9][a-z0-9-]*))`

var (
	collectionPath = regexp.MustCompile(rootPattern + `(?:/watch)?/([a-z0-9][a-z0-9-]*)/?$`)
	// oldWatchPath is the deprecated form of a watch, which needs no parameter.
	oldWatchPath = regexp.MustCompile(rootPattern + `/watch/.`)
)

// parseRequest reports whether r is of a shape that can be merged.
func parseRequest(r *http.Request) (*request, bool) {
	who := callerOf(r)
	if r.Method != http.MethodGet || who.header.Get("Authorization") == "" || isUpgrade(r) && !isWebSocket(r) {
		return nil, false
	}
	match := collectionPath.FindStringSubmatch(r.URL.Path)
	if match == nil {
		return nil, false
	}
	query := r.URL.Query()
	if isWatch(r) {
		query.Set("watch", "true")
	}
	return &request{
		http:     r,
		caller:   who,
		resource: schema.GroupVersionResource{Group: match[2], Version: match[3], Resource: match[4]},
		root:     match[1],
		query:    query,
	}, true
}

// parseOptions reads and checks the query by the API server's own rules.
func (r *request) parseOptions() error {
	if err := scheme.ParameterCodec.DecodeParameters(r.query, metav1.SchemeGroupVersion, &r.options); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if errs := validation.ValidateListOptions(&r.options, true); len(errs) > 0 {
		return apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "ListOptions"}, "", errs)
	}
	return nil
}

func isUpgrade(r *http.Request) bool {
	return httpguts.HeaderValuesContainsToken(r.Header["Connection"], "upgrade")
}

func isWatch(r *http.Request) bool {
	return r.Method == http.MethodGet && (flag(r.URL.Query(), "watch") || oldWatchPath.MatchString(r.URL.Path))
}

func flag(query url.Values, name string) (set bool) {
	values := query[name]
	_ = runtime.Convert_Slice_string_To_bool(&values, &set, nil)
	return set
}

// name returns the metadata.name that the field selector requires, if any: RBAC's resourceNames can allow such a list.
func (r *request) name() (name string) {
	if r.options.FieldSelector != nil {
		name, _ = r.options.FieldSelector.RequiresExactMatch("metadata.name")
	}
	return name
}

// resumes reports whether the request continues a merged list or watch, which the API server cannot serve itself.
func (r *request) resumes() bool {
	if strings.HasPrefix(r.query.Get("continue"), marker) {
		return true
	}
	exact := r.query.Get("resourceVersionMatch") == string(metav1.ResourceVersionMatchExact)
	return r.hasCursor() && (exact || flag(r.query, "watch") && !flag(r.query, "sendInitialEvents"))
}

func (r *request) hasCursor() bool {
	return strings.HasPrefix(r.query.Get("resourceVersion"), marker)
}

// clusterWide returns the request to try against the API server first. A proxy resourceVersion that is only a lower bound is
// removed: otherwise the server would keep rejecting a caller who has since been granted cluster-wide access.
func (r *request) clusterWide() *http.Request {
	if !r.hasCursor() || r.resumes() {
		return r.http
	}
	query := maps.Clone(r.query)
	query.Del("resourceVersion")
	if !flag(query, "watch") {
		query.Del("resourceVersionMatch")
	}
	probe := r.http.Clone(r.http.Context())
	probe.URL.RawQuery = query.Encode()
	return probe
}

// inNamespace returns the call for one namespace. It keeps selectors and unknown parameters, and takes
// watch, limit, continue and resourceVersion from position.
func (r *request) inNamespace(namespace, accept string, position url.Values) call {
	query := maps.Clone(r.query)
	for _, name := range []string{"watch", "allowWatchBookmarks", "sendInitialEvents", "resourceVersion", "resourceVersionMatch", "limit", "continue"} {
		query.Del(name)
	}
	query.Set("pretty", "false") // Events are one line each, also for curl.
	maps.Copy(query, position)
	return call{path: path.Join(r.root, "namespaces", namespace, r.resource.Resource), query: query, accept: accept}
}
