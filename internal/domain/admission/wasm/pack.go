package wasm

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

const maxModuleBytes = 64 << 20

var (
	wasmMagic = []byte("\x00asm")
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

// Digest returns what pins a raw module: "sha256:HEX".
func Digest(module []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(module)) }

// Pack compresses a module with zstd, which makes a small one fit a ConfigMap where gzip does not.
func Pack(module []byte) ([]byte, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer encoder.Close()
	return encoder.EncodeAll(module, nil), nil
}

// Unpack returns the module in data, which is raw, gzip or zstd, if it has the digest.
func Unpack(data []byte, digest string) ([]byte, error) {
	module, err := decompress(data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the module cannot be decompressed: %w", err)
	case len(module) > maxModuleBytes:
		return nil, fmt.Errorf("the module is larger than %d MiB", maxModuleBytes>>20)
	case !bytes.HasPrefix(module, wasmMagic):
		return nil, errors.New("not a WebAssembly module, raw, gzip or zstd: make one with precast-shim plugin build")
	}
	if actual := Digest(module); actual != digest {
		return nil, fmt.Errorf("the module has the digest %s, but the entry pins %q", actual, digest)
	}
	return module, nil
}

// decompress stops one byte past the largest module.
func decompress(data []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(data, gzipMagic):
		reader, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(reader, maxModuleBytes+1))
	case bytes.HasPrefix(data, zstdMagic):
		reader, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*maxModuleBytes))
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		return io.ReadAll(io.LimitReader(reader, maxModuleBytes+1))
	}
	return data, nil
}
