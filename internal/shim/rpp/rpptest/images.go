package rpptest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

const (
	manifestType = "application/vnd.oci.image.manifest.v1+json"
	indexType    = "application/vnd.oci.image.index.v1+json"
	layerType    = "application/vnd.oci.image.layer.v1.tar+gzip"
)

// Image is one platform's build.
type Image struct {
	Layer    []byte // the last layer, which a pull returns; see Archive
	Contract string // JSON or YAML
	// Annotations are written as they are, and win over Contract.
	Annotations map[string]string
}

// Index is a build for several platforms.
type Index struct {
	Platforms map[string]Image // by GOOS-GOARCH
	Contract  string
}

// File is an entry of an archive: a symbolic link if Link is set.
type File struct{ Name, Content, Link string }

// Archive returns a layer that holds the files.
func Archive(tb testing.TB, files ...File) []byte {
	tb.Helper()
	var layer bytes.Buffer
	compressed := gzip.NewWriter(&layer)
	archive := tar.NewWriter(compressed)
	for _, file := range files {
		header := &tar.Header{Name: file.Name, Mode: 0o600, Size: int64(len(file.Content))}
		if file.Link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, file.Link
		}
		must(tb, archive.WriteHeader(header))
		_, err := archive.Write([]byte(file.Content))
		must(tb, err)
	}
	must(tb, archive.Close())
	must(tb, compressed.Close())
	return layer.Bytes()
}

// Digest returns the SHA-256 of content in a registry's notation.
func Digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

type repository struct {
	tags      []string
	manifests map[string]*stored // by tag and by digest
}

type stored struct {
	mediaType   string
	body, layer []byte
	children    map[string]*stored
}

type manifest struct {
	SchemaVersion int               `json:"schemaVersion"`
	MediaType     string            `json:"mediaType"`
	Layers        []descriptor      `json:"layers,omitempty"`
	Manifests     []descriptor      `json:"manifests,omitempty"`
	Annotations   map[string]string `json:"annotations,omitempty"`
}

type descriptor struct {
	MediaType string            `json:"mediaType"`
	Digest    string            `json:"digest"`
	Size      int               `json:"size"`
	Platform  map[string]string `json:"platform,omitempty"`
}

// Push serves a single image, to every platform, and returns its manifest's digest.
// The name is deckhouse-cli or deckhouse-cli/plugins/NAME.
func (s *Server) Push(name, tag string, image Image) string {
	return s.store(name, tag, s.build(image))
}

// PushIndex serves an index and returns its digest.
func (s *Server) PushIndex(name, tag string, index Index) string {
	document := manifest{MediaType: indexType, Annotations: annotations(index.Contract)}
	children := map[string]*stored{}
	for _, platform := range slices.Sorted(maps.Keys(index.Platforms)) {
		child := s.build(index.Platforms[platform])
		children[platform] = child
		entry := describe(manifestType, child.body)
		system, architecture, _ := strings.Cut(platform, "-")
		entry.Platform = map[string]string{"os": system, "architecture": architecture}
		document.Manifests = append(document.Manifests, entry)
	}
	return s.store(name, tag, &stored{mediaType: indexType, body: s.encode(document), children: children})
}

// build puts a base layer first, so that a client which checks any layer but the last fails.
func (s *Server) build(image Image) *stored {
	document := manifest{
		MediaType:   manifestType,
		Layers:      []descriptor{describe(layerType, []byte("base")), describe(layerType, image.Layer)},
		Annotations: annotations(image.Contract),
	}
	maps.Copy(document.Annotations, image.Annotations)
	return &stored{mediaType: manifestType, body: s.encode(document), layer: image.Layer}
}

func (s *Server) encode(document manifest) []byte {
	document.SchemaVersion = 2
	body, err := json.Marshal(document)
	must(s.tb, err)
	return body
}

func (s *Server) store(name, tag string, top *stored) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	repo := s.images[name]
	if repo == nil {
		repo = &repository{manifests: map[string]*stored{}}
		s.images[name] = repo
	}
	if !slices.Contains(repo.tags, tag) {
		repo.tags = append(repo.tags, tag)
	}
	repo.manifests[tag], repo.manifests[Digest(top.body)] = top, top
	for _, child := range top.children {
		repo.manifests[Digest(child.body)] = child
	}
	return Digest(top.body)
}

func describe(mediaType string, content []byte) descriptor {
	return descriptor{MediaType: mediaType, Digest: Digest(content), Size: len(content)}
}

func annotations(contract string) map[string]string {
	if contract == "" {
		return map[string]string{}
	}
	return map[string]string{"contract": base64.StdEncoding.EncodeToString([]byte(contract))}
}
