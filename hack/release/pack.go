package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"path"
	"time"
)

// epoch is the time of every file and image, so that a rebuild gives the same bytes. Zip cannot say 1970.
var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

const (
	plain      fs.FileMode = 0o644
	executable fs.FileMode = 0o755
	folder                 = fs.ModeDir | 0o755
)

// file is an entry of an archive or a layer. Root owns it.
type file struct {
	name    string
	mode    fs.FileMode
	content []byte
}

// readFiles keeps nothing of a file's metadata but whether it is executable.
func readFiles(fsys fs.FS, roots ...string) ([]file, error) {
	var files []file
	for _, root := range roots {
		err := fs.WalkDir(fsys, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			read := file{name: name, mode: plain}
			if info.Mode()&0o100 != 0 {
				read.mode = executable
			}
			read.content, err = fs.ReadFile(fsys, name)
			files = append(files, read)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func packTar(dir string, files []file) ([]byte, error) {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, f := range files {
		header := &tar.Header{Name: path.Join(dir, f.name), Mode: int64(f.mode.Perm()), Size: int64(len(f.content)), ModTime: epoch}
		if f.mode.IsDir() {
			header.Name += "/"
		}
		if f.mode&fs.ModeSticky != 0 {
			header.Mode |= 0o1000
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return packed.Bytes(), err
}

func packTarGzip(dir string, files []file) ([]byte, error) {
	uncompressed, err := packTar(dir, files)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(uncompressed)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}

func packZip(dir string, files []file) ([]byte, error) {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, f := range files {
		header := &zip.FileHeader{Name: path.Join(dir, f.name), Method: zip.Deflate, Modified: epoch}
		header.SetMode(f.mode)
		entry, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return packed.Bytes(), err
}
