package main

import (
	"archive/zip"
	"bytes"
	"crypto/x509"
	"debug/buildinfo"
	"debug/elf"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/internal/testenv/manual"
)

const testVersion = "v1.2.3"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run returns the standard output of a command in a folder.
func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// ofStandIn is a release in which a tiny program is compiled for each command.
func ofStandIn(t *testing.T) release {
	build := func(_ string, p platform) (program, error) { return compile("./testdata/stamped", testVersion, p) }
	return release{version: testVersion, root: testenv.Root(t), out: t.TempDir(), build: build, imagePlatforms: imagePlatforms}
}

// ofHost is a release of the real commands, for this machine alone.
func ofHost(t *testing.T) release {
	return ofStandIn(t).prebuilt(func(command string) string { return testenv.Binary(t, command) })
}

func untar(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	run(t, dir, "tar", "-xf", archive)
	return dir
}

func platformOf(binary []byte) platform {
	settings := map[string]string{}
	for _, setting := range must(buildinfo.Read(bytes.NewReader(binary))).Settings {
		settings[setting.Key] = setting.Value
	}
	return platform{settings["GOOS"], settings["GOARCH"]}
}

func TestReleaseIsCompleteAndReproducible(t *testing.T) {
	first, second := ofStandIn(t), ofStandIn(t)
	check(t, os.WriteFile(filepath.Join(first.out, "precast_v1.2.2_oci.tar"), nil, 0o644))
	for _, r := range []release{first, second} {
		check(t, r.write("archives"))
		check(t, r.write("images"))
	}

	verified := run(t, first.out, "shasum", "--algorithm", "256", "--check", "SHA256SUMS")
	want := `precast-shim_v1.2.3_oci.tar: OK
precast_v1.2.3_darwin_amd64.tar.gz: OK
precast_v1.2.3_darwin_arm64.tar.gz: OK
precast_v1.2.3_linux_amd64.tar.gz: OK
precast_v1.2.3_linux_arm64.tar.gz: OK
precast_v1.2.3_oci.tar: OK
precast_v1.2.3_windows_amd64.zip: OK
`
	if verified != want {
		t.Errorf("the checksums cover\n%swant\n%s", verified, want)
	}
	run(t, second.out, "shasum", "--algorithm", "256", "--check", filepath.Join(first.out, "SHA256SUMS"))

	for _, p := range archivePlatforms {
		name := "precast_v1.2.3_" + p.os + "_" + p.arch
		var unpacked fs.FS
		extension := ""
		if p.os == "windows" {
			archive := must(zip.OpenReader(filepath.Join(first.out, name+".zip")))
			defer archive.Close()
			unpacked, extension = archive, ".exe"
		} else {
			unpacked = os.DirFS(untar(t, filepath.Join(first.out, name+".tar.gz")))
		}
		for _, command := range []string{precast, shim} {
			if got := platformOf(must(fs.ReadFile(unpacked, name+"/"+command+extension))); got != p {
				t.Errorf("%s has a %s for %v", name, command, got)
			}
		}
	}
}

func TestVersionIsStamped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stamped")
	check(t, os.WriteFile(path, must(compile("./testdata/stamped", testVersion, host)).binary, 0o755))
	if got := run(t, "", path); got != testVersion {
		t.Errorf("the program says %q, want %s", got, testVersion)
	}
}

func TestVersionMustFitATag(t *testing.T) {
	for _, version := range []string{"", "v1+build", "release/1", "v1 -X main.x=y"} {
		if err := (release{version: version, out: t.TempDir()}).write("images"); err == nil || !strings.Contains(err.Error(), "VERSION=") {
			t.Errorf("version %q: %v", version, err)
		}
	}
}

func TestNoticesCoverEveryLinkedModule(t *testing.T) {
	for _, command := range []string{precast, shim} {
		text := string(must(notices("../../cmd/"+command, host)))
		for _, module := range must(buildinfo.ReadFile(testenv.Binary(t, command))).Deps {
			if !strings.Contains(text, "==== "+module.Path+": ") {
				t.Errorf("%s links %s, whose licence was not found", command, module.Path)
			}
		}
	}
}

func TestUnpackedArchiveRunsTheTutorial(t *testing.T) {
	r := ofHost(t)
	check(t, r.writeArchive(host))
	name := "precast_v1.2.3_" + host.os + "_" + host.arch
	dir := filepath.Join(untar(t, filepath.Join(r.out, name+".tar.gz")), name)

	tutorial := string(must(os.ReadFile(filepath.Join(dir, "docs", "tutorial.md"))))
	got := manual.NewReader(t, dir, filepath.Join(dir, "precast")).Follow(tutorial)
	if got != tutorial || !strings.Contains(got, "8 agents restart") {
		t.Errorf("the tutorial gives\n%s", got)
	}
	run(t, dir, "./precast-shim", "--version")
}

func TestImagesAreStaticAndNonRoot(t *testing.T) {
	r := ofStandIn(t)
	check(t, r.writeImages())
	for _, command := range []string{precast, shim} {
		dir := untar(t, filepath.Join(r.out, command+"_v1.2.3_oci.tar"))
		archive := must(layout.ImageIndexFromPath(dir))
		check(t, validate.Index(archive))
		index := must(archive.ImageIndex(must(archive.IndexManifest()).Manifests[0].Digest))

		var platforms []platform
		for _, entry := range must(index.IndexManifest()).Manifests {
			image := must(index.Image(entry.Digest))
			config := must(image.ConfigFile()).Config
			root := untar(t, filepath.Join(dir, "blobs", "sha256", must(image.Manifest()).Layers[0].Digest.Hex))
			binary := must(os.ReadFile(filepath.Join(root, config.Entrypoint[0])))

			p := platform{entry.Platform.OS, entry.Platform.Architecture}
			if platforms = append(platforms, p); platformOf(binary) != p {
				t.Errorf("%s for %v holds a program for %v", command, p, platformOf(binary))
			}
			if must(elf.NewFile(bytes.NewReader(binary))).Section(".interp") != nil {
				t.Errorf("%s for %v needs a dynamic loader", command, p)
			}
			if config.User != "65532:65532" {
				t.Errorf("%s for %v runs as %q", command, p, config.User)
			}
			roots, _ := os.ReadFile(filepath.Join(root, "etc/ssl/certs/ca-certificates.crt"))
			if has := x509.NewCertPool().AppendCertsFromPEM(roots); has != (command == shim) {
				t.Errorf("%s for %v has CA roots: %t", command, p, has)
			}
		}
		if want := []platform{{"linux", "amd64"}, {"linux", "arm64"}}; !slices.Equal(platforms, want) {
			t.Errorf("%s is for %v, want %v", command, platforms, want)
		}
	}
}
