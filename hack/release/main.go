// Command release writes the archives or the images of a release. Run it with make dist or make images.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	precast = "precast"
	shim    = "precast-shim"
)

// release is one version, and where its files go.
type release struct {
	version string
	// root is the checkout.
	root, out string
	build     func(command string, p platform) (program, error)
	// imagePlatforms are those that each image holds.
	imagePlatforms []platform
}

func main() {
	log.SetFlags(0)
	r := release{root: ".", imagePlatforms: imagePlatforms}
	flag.StringVar(&r.version, "version", "", "the version to stamp, such as v1.2.3")
	flag.StringVar(&r.out, "out", "dist", "the folder to write to")
	prebuilt := flag.String("prebuilt", "", "for tests: make the images from the programs in this folder, for this machine alone")
	flag.Parse()
	r.build = func(command string, p platform) (program, error) {
		log.Printf("building %s for %s/%s", command, p.os, p.arch)
		return compile("./cmd/"+command, r.version, p)
	}
	if *prebuilt != "" {
		if flag.Arg(0) != "images" {
			log.Fatal("-prebuilt is only for images")
		}
		r = r.prebuilt(func(command string) string { return filepath.Join(*prebuilt, command) })
	}
	if err := r.write(flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

// prebuilt is the release of programs that are already built, for this machine alone.
func (r release) prebuilt(path func(command string) string) release {
	r.imagePlatforms = []platform{host}
	r.build = func(command string, _ platform) (program, error) {
		binary, err := os.ReadFile(path(command))
		return program{binary: binary}, err
	}
	return r
}

// A version is also an image tag, and underscores set it apart in file names.
var validVersion = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]{0,127}$`)

func (r release) write(what string) error {
	writers := map[string]func() error{"archives": r.writeArchives, "images": r.writeImages}
	if writers[what] == nil {
		return errors.New("usage: release -version VERSION [-out DIR] archives|images")
	}
	if !validVersion.MatchString(r.version) {
		return fmt.Errorf("the version %q is not one of letters, digits, dots and dashes: pass VERSION=v1.2.3 to make", r.version)
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	if err := writers[what](); err != nil {
		return err
	}
	return r.writeChecksums()
}

func (r release) save(command, suffix string, content []byte) error {
	return os.WriteFile(filepath.Join(r.out, command+"_"+r.version+"_"+suffix), content, 0o644)
}

// writeChecksums covers this version's archives and images, whichever run wrote them.
func (r release) writeChecksums() error {
	out := os.DirFS(r.out)
	names, err := fs.Glob(out, "*_"+r.version+"_*")
	if err != nil {
		return err
	}
	var sums strings.Builder
	for _, name := range names {
		content, err := fs.ReadFile(out, name)
		if err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(content), name)
	}
	return os.WriteFile(filepath.Join(r.out, "SHA256SUMS"), []byte(sums.String()), 0o644)
}
