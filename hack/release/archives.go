package main

import "os"

var archivePlatforms = []platform{
	{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"},
}

func (r release) writeArchives() error {
	for _, p := range archivePlatforms {
		if err := r.writeArchive(p); err != nil {
			return err
		}
	}
	return nil
}

// writeArchive packs both commands with the manual and the examples that it runs.
func (r release) writeArchive(p platform) error {
	files, err := readFiles(os.DirFS(r.root), "LICENSE", "README.md", "docs", "examples")
	if err != nil {
		return err
	}
	pack, extension, programExtension := packTarGzip, ".tar.gz", ""
	if p.os == "windows" {
		pack, extension, programExtension = packZip, ".zip", ".exe"
	}
	for _, command := range []string{precast, shim} {
		built, err := r.build(command, p)
		if err != nil {
			return err
		}
		files = append(files,
			file{command + programExtension, executable, built.binary},
			file{"notices/" + command + ".txt", plain, built.notices})
	}
	suffix := p.os + "_" + p.arch
	packed, err := pack(precast+"_"+r.version+"_"+suffix, files)
	if err != nil {
		return err
	}
	return r.save(precast, suffix+extension, packed)
}
