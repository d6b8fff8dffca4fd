package install

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"

	"precast.dev/precast/internal/shim/rpp"
)

// sizeLimits bound the unpacked size of one file and of the whole archive.
type sizeLimits struct{ file, archive int64 }

var defaultSizeLimits = sizeLimits{file: 512 << 20, archive: 1 << 30}

// fetch writes a release's program to target. Nothing is unpacked before the whole download is verified.
func (s *Source) fetch(ctx context.Context, r release, program, target string) error {
	archive, err := create(target+".tar.gz", 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(archive.Name())
	defer archive.Close()
	if err := s.download(ctx, r, archive); err != nil {
		return fmt.Errorf("downloading %s: %w", r.Tag, err)
	}
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if err := extract(archive, program, target, defaultSizeLimits); err != nil {
		return fmt.Errorf("unpacking %s: %w", r.Tag, err)
	}
	if _, err := askVersion(ctx, target); err != nil {
		return fmt.Errorf("%s does not run on this machine (%s): %w", r.Tag, platform, err)
	}
	return nil
}

func (s *Source) download(ctx context.Context, r release, to io.Writer) error {
	client, err := s.client()
	if err != nil {
		return err
	}
	build, err := s.platformManifest(ctx, r)
	if err != nil {
		return err
	} else if len(build.Layers) == 0 {
		return fmt.Errorf("manifest %s has no layers", build.digest)
	}
	pulled, err := client.Pull(ctx, r.image, r.Tag, platform)
	if errors.Is(err, rpp.ErrNotFound) {
		return fmt.Errorf("%w: the manifest is there, so the proxy may be too old to have this route", err)
	} else if err != nil {
		return err
	}
	defer pulled.Body.Close()
	if served := pulled.ManifestDigest; served != "" && served != build.digest {
		return fmt.Errorf("the proxy sent manifest %s, which is not the %s build of %s: if the tag has just moved, try again", served, platform, r.Tag)
	}
	layer := build.Layers[len(build.Layers)-1]
	meter := s.startProgress(r.image.Name()+" "+r.Tag, layer.Size)
	defer meter.finish()
	return copyVerified(io.MultiWriter(to, meter), pulled.Body, layer, defaultSizeLimits)
}

func copyVerified(to io.Writer, body io.Reader, layer descriptor, limit sizeLimits) error {
	if layer.Size > limit.archive {
		return fmt.Errorf("the layer is larger than %s", byteSize(limit.archive))
	}
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(to, hash), io.LimitReader(body, layer.Size+1))
	if err != nil {
		return fmt.Errorf("stopped after %d of %d bytes: %w", size, layer.Size, err)
	}
	if digest := fmt.Sprintf("sha256:%x", hash.Sum(nil)); digest != layer.Digest {
		return fmt.Errorf("the digest is %s (%d bytes), but the manifest says %q (%d bytes)", digest, size, layer.Digest, layer.Size)
	}
	return nil
}

// extract copies the first regular file of that base name to target. The archive's paths and modes are never used.
func extract(layer io.Reader, program, target string, limit sizeLimits) error {
	unzipped, err := gzip.NewReader(layer)
	if err != nil {
		return err
	}
	unpacked := &io.LimitedReader{R: unzipped, N: limit.archive + 1}
	err = extractFile(tar.NewReader(unpacked), program, target, limit.file)
	if unpacked.N <= 0 {
		return fmt.Errorf("the archive unpacks to more than %s", byteSize(limit.archive))
	}
	return err
}

func extractFile(archive *tar.Reader, program, target string, limit int64) error {
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return fmt.Errorf("the archive has no regular file named %s", program)
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return err
		case header.Typeflag != tar.TypeReg || !isProgram(path.Base(header.Name), program):
			continue
		case header.Size > limit:
			return fmt.Errorf("%s is larger than %s", program, byteSize(limit))
		}
		return writeFile(target, archive, 0o755)
	}
}

func isProgram(base, program string) bool {
	return base == program || runtime.GOOS == "windows" && base == program+".exe"
}
