//go:build linux

package cli

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// hostFiles is a file system made of this machine's files, with the links that lead to them.
type hostFiles map[string]string

// add copies a file or a folder, and the shared libraries that its programs need.
func (files hostFiles) add(path string) {
	if !filepath.IsAbs(path) {
		return
	}
	// Copy the first link on the way, and go on where it leads.
	parts := strings.Split(filepath.Clean(path), "/")
	for i := 2; i <= len(parts); i++ {
		link := strings.Join(parts[:i], "/")
		if target, err := os.Readlink(link); err == nil {
			files[link[1:]] = "->" + target
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(link), target)
			}
			files.add(filepath.Join(append([]string{target}, parts[i:]...)...))
			return
		}
	}
	must(0, filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		switch _, isAdded := files[path[1:]]; {
		case err != nil || isAdded:
		case entry.IsDir() && slices.Contains([]string{"test", "__pycache__", "site-packages"}, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular():
			files[path[1:]] = textOf(path)
			files.addLibrariesOf(path)
		}
		return nil
	}))
}

func (files hostFiles) addLibrariesOf(path string) {
	if !strings.HasPrefix(files[path[1:]], "\x7fELF") {
		return
	}
	libraries, _ := exec.Command("ldd", path).Output() // it fails on a static program
	for _, library := range regexp.MustCompile(`(/\S+) \(0x`).FindAllSubmatch(libraries, -1) {
		files.add(string(library[1]))
	}
}

// pythonFromImage runs the faulty Python example from an image with a shell, a C library and Python, as a Dockerfile would pack it.
func pythonFromImage(t *testing.T) *run {
	const where = "import os, sys, sysconfig as c; " +
		"print(os.path.realpath(sys.executable), c.get_path('stdlib'), c.get_path('purelib'), sep='\\n')"
	paths := strings.Split(string(must(exec.Command(examples+"/python/.venv/bin/python", "-c", where).Output())), "\n")
	python, packages := paths[0], paths[2]
	files := hostFiles{
		"etc/passwd": "root:x:0:0::/root:/bin/sh\noperator:x:1001:1001::/app:/bin/sh\n", "var/run": "->/run",
		"app/start": "#!/bin/sh\nexec " + python + ` -m kopf run --standalone --all-namespaces "$@"`,
	}
	for _, path := range []string{"/bin/sh", python, paths[1]} {
		files.add(path)
	}
	for _, entry := range must(os.ReadDir(packages)) {
		if !strings.Contains(entry.Name(), "mypy") {
			files.add(filepath.Join(packages, entry.Name()))
		}
	}
	for _, name := range []string{"faulty.py", "relay.py"} {
		files["app/"+name] = textOf(examples + "/python/" + name)
	}
	config := v1.Config{
		User: "operator", WorkingDir: "/app", Env: []string{"PYTHONPATH=/app:" + packages},
		Entrypoint: []string{"./start"}, Cmd: []string{"faulty.py"},
	}
	image := startRegistry(t).pushImage("python", imageOf(config, files))
	return daytwo(t, "test", examples+"/python/faulty", "--image", image, "-o", "json").asStranger()
}
