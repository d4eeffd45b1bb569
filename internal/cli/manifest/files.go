package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A File is one to read, or one that could not be looked at.
type File struct {
	Path string
	// Named is false if it was found in a folder, where not every file need be a manifest.
	Named bool
	err   error
}

// FilesAt expands the folders among some paths. It returns each file once, in the order of the paths.
func FilesAt(paths []string) (files []File) {
	seen := map[string]bool{}
	for _, path := range paths {
		found := []File{{Path: path, Named: true}}
		if info, err := os.Stat(path); path != Stdin && err == nil && info.IsDir() {
			found = filesIn(path)
		}
		for _, f := range found {
			if clean := filepath.Clean(f.Path); !seen[clean] {
				files, seen[clean] = append(files, f), true
			}
		}
	}
	return files
}

// filesIn passes over hidden folders, such as .git.
func filesIn(folder string) (files []File) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error { // each error is kept with its file
		path := filepath.Join(folder, name)
		switch {
		case err != nil:
			files = append(files, File{Path: path, err: err})
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			files = append(files, File{Path: path})
		}
		return nil
	})
	if len(files) == 0 {
		return []File{{Path: folder, err: errors.New("the folder has no .yaml, .yml or .json file")}}
	}
	return files
}

// Read returns the file's documents. A broken one does not hide the others.
func (f File) Read(stdin io.Reader) ([]Document, error) {
	if f.err != nil {
		return nil, f.err
	}
	documents, err := read(f.Path, stdin)
	if !f.Named {
		for i := range documents {
			documents[i].Problems = slices.DeleteFunc(documents[i].Problems, func(p Problem) bool { return p.Fault == NotAnObject })
		}
	}
	return documents, err
}

// IsKustomization reports whether kustomize would change the manifests around the file.
func (f File) IsKustomization() bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, filepath.Base(f.Path))
}
