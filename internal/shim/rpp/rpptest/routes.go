package rpptest

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var route = regexp.MustCompile(`^/v1/images/(deckhouse-cli(?:/plugins/[^/]+)?)/(?:(tags)|(manifests|images)/([^/]+))$`)

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	faults := s.record(r)
	match := route.FindStringSubmatch(r.URL.Path)
	switch {
	case faults.Redirect != "":
		http.Redirect(w, r, faults.Redirect+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	case r.URL.Path == "/healthz":
		_, _ = w.Write([]byte("ok"))
	case match == nil:
		refuse(w, http.StatusNotFound)
	case r.Method != http.MethodGet:
		refuse(w, http.StatusMethodNotAllowed)
	default:
		if s.authorized(w, r) {
			s.serveImage(w, r, faults, match)
		}
	}
}

func (s *Server) authorized(w http.ResponseWriter, r *http.Request) bool {
	if s.options.Authorize == nil {
		return true
	}
	status := s.options.Authorize(r)
	if status != http.StatusOK {
		refuse(w, status)
	}
	return status == http.StatusOK
}

func (s *Server) serveImage(w http.ResponseWriter, r *http.Request, faults Faults, match []string) {
	image, verb, reference := match[1], match[2]+match[3], match[4]
	repo := s.snapshot(image)
	found := repo.manifests[reference]
	switch {
	case verb == "tags" && len(repo.tags) > 0:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"name": image, "tags": repo.tags})
	case found == nil:
		refuse(w, http.StatusNotFound)
	case verb == "manifests":
		w.Header().Set("Content-Type", found.mediaType)
		_, _ = w.Write(found.body)
		if faults.WrongManifest && strings.Contains(reference, ":") {
			_, _ = w.Write([]byte("\n"))
		}
	default:
		pull(w, found, r.URL.Query().Get("platform"), faults)
	}
}

func (s *Server) snapshot(image string) repository {
	s.mu.Lock()
	defer s.mu.Unlock()
	if repo := s.images[image]; repo != nil {
		return repository{tags: slices.Clone(repo.tags), manifests: maps.Clone(repo.manifests)}
	}
	return repository{}
}

func pull(w http.ResponseWriter, found *stored, platform string, faults Faults) {
	if platform == "" {
		platform = "linux-amd64"
	}
	if strings.Count(platform, "-") != 1 {
		refuse(w, http.StatusBadRequest)
		return
	}
	if found.children != nil {
		if found = found.children[platform]; found == nil {
			refuse(w, http.StatusNotFound)
			return
		}
	}
	layer, digest := slices.Clone(found.layer), Digest(found.body)
	if faults.ContentDigest != "" {
		digest = faults.ContentDigest
	}
	if faults.WrongDigest {
		layer[gzipTimeOffset]++
	}
	w.Header().Set("Content-Type", "application/x-gzip")
	w.Header().Set("Content-Length", strconv.Itoa(len(layer)))
	if !faults.NoContentDigest {
		w.Header().Set("Docker-Content-Digest", digest)
	}
	w.Header().Set("ETag", strconv.Quote(digest))
	if faults.CutDownload {
		_, _ = w.Write(layer[:len(layer)/2])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	_, _ = w.Write(layer)
}

// gzipTimeOffset is a byte of the gzip header that no checksum covers, so only a digest shows its change.
const gzipTimeOffset = 4

func refuse(w http.ResponseWriter, status int) { http.Error(w, http.StatusText(status), status) }
