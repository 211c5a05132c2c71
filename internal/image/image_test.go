//go:build linux

package image

import (
	"archive/tar"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// layerOf takes entries such as "dir/", "file=content", "link->target" and "hard=>target".
func layerOf(entries ...string) v1.Layer {
	var buffer bytes.Buffer
	w := tar.NewWriter(&buffer)
	for _, entry := range entries {
		header, content := &tar.Header{Name: entry, Typeflag: tar.TypeDir, Mode: 0o555, Uid: 7}, ""
		if from, to, is := strings.Cut(entry, "->"); is {
			header.Name, header.Linkname, header.Typeflag = from, to, tar.TypeSymlink
		} else if from, to, is := strings.Cut(entry, "=>"); is {
			header.Name, header.Linkname, header.Typeflag = from, to, tar.TypeLink
		} else if !strings.HasSuffix(entry, "/") {
			header.Name, content, _ = strings.Cut(entry, "=")
			header.Typeflag, header.Size, header.Mode = tar.TypeReg, int64(len(content)), 0o4555
		}
		must(0, w.WriteHeader(header))
		must(io.WriteString(w, content))
	}
	must(0, w.Close())
	return layerFrom(buffer.Bytes())
}

func layerFrom(archive []byte) v1.Layer {
	return must(tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }))
}

func imageFor(architecture string, layers ...v1.Layer) v1.Image {
	base := must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: architecture, Config: v1.Config{User: "65532"}}))
	return must(mutate.AppendLayers(base, layers...))
}

func imageOf(layers ...v1.Layer) v1.Image { return imageFor(runtime.GOARCH, layers...) }

func indexOf(images map[string]v1.Image) v1.ImageIndex {
	var index v1.ImageIndex = empty.Index
	for architecture, image := range images {
		platform := &v1.Platform{OS: "linux", Architecture: architecture}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return index
}

// server is a registry on loopback. intercept, if set, sees each request first, and reports whether it has answered.
type server struct {
	host      string
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func serve(t *testing.T) *server {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("HELM_REGISTRY_CONFIG", t.TempDir()+"/config.json")
	s, handler := &server{}, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	running := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := s.intercept.Load(); intercept == nil || !(*intercept)(w, r) {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(running.Close)
	s.host = running.Listener.Addr().String()
	return s
}

func (s *server) push(tag string, what remote.Taggable) string {
	ref := s.host + "/operator:" + tag
	must(0, remote.Push(must(name.ParseReference(ref)), what))
	return ref
}

func newCache(dir string) *Cache { return &Cache{Dir: dir, Step: func(string) {}} }

func filesIn(dir string) (files []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, _ error) error {
		if target, err := os.Readlink(filepath.Join(dir, path)); err == nil {
			files = append(files, path+"->"+target)
		} else if entry != nil && !entry.IsDir() {
			files = append(files, path+"="+string(must(os.ReadFile(filepath.Join(dir, path)))))
		}
		return nil
	})
	return files
}

func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, filesIn(dir)); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}
}

func wantFailure(t *testing.T, ref, phrase string) {
	t.Helper()
	dir := t.TempDir()
	_, err := newCache(dir).Open(t.Context(), ref)
	if !strings.Contains(fmt.Sprint(err), phrase) || !strings.Contains(fmt.Sprint(err), ref) {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
	for _, entry := range must(os.ReadDir(dir)) {
		if entry.Name() != "lock" {
			t.Errorf("%s is left in the cache", entry.Name())
		}
	}
}

func TestLayersAreApplied(t *testing.T) {
	wanted := imageOf(
		layerOf("etc/", "etc/old=1", "etc/kept=2", "opt/", "opt/hidden=3", "usr/lib/", "lib->/usr/lib"),
		layerOf("etc/.wh.old", "opt/new=4", "opt/.wh..wh..opq", "lib/library=5", "same=>etc/kept"),
	)
	ref := serve(t).push("1", indexOf(map[string]v1.Image{"mips": imageFor("mips", layerOf("wrong=0")), runtime.GOARCH: wanted}))
	got := must(newCache(t.TempDir()).Pull(t.Context(), ref))
	wantFiles(t, got.Root, "etc/kept=2", "lib->/usr/lib", "opt/new=4", "same=2", "usr/lib/library=5")
	if mode := must(os.Stat(got.Root + "/etc/kept")).Mode(); mode != 0o755 || got.Config.User != "65532" {
		t.Errorf("got the mode %s and the user %q", mode, got.Config.User)
	}
}

func TestNoLayerWritesOutsideItsFolder(t *testing.T) {
	s, outside := serve(t), t.TempDir()
	must(0, os.WriteFile(outside+"/victim", []byte("safe"), 0o600))
	up := strings.Repeat("../", 30) + outside
	for i, layers := range [][][]string{
		{{up + "/victim=changed", outside + "/new=made"}},
		{{"link->" + outside, "link/victim=changed", "link/new=made"}},
		{{"link->" + up}, {"link/victim=changed"}},
		{{"link->" + outside + "/victim"}, {"link=changed"}},
		{{"link->" + outside}, {"link/.wh.victim"}},
		{{"link->" + outside}, {"link/.wh..wh..opq"}},
		{{up + "/.wh.victim"}},
		{{"hard=>" + up + "/victim"}},
		{{"link->" + outside, "hard=>link/victim"}},
		{{"file=1"}, {".wh..."}},
		{{"proc->" + outside, "dev->" + up}},
	} {
		var all []v1.Layer
		for _, entries := range layers {
			all = append(all, layerOf(entries...))
		}
		got, err := newCache(t.TempDir()).Pull(t.Context(), s.push(fmt.Sprint(i), imageOf(all...)))
		if err == nil && strings.Contains(fmt.Sprint(filesIn(got.Root)), "safe") {
			t.Errorf("%v has brought an outside file into the image", layers)
		}
		wantFiles(t, outside, "victim=safe")
	}
}

func TestFailuresLeaveNothing(t *testing.T) {
	s := serve(t)
	ref := s.push("1", imageOf(layerOf("first=1"), layerOf("second="+strings.Repeat("text", 1000))))
	wantFailure(t, s.host+"/operator:2", "not found in the registry")
	wantFailure(t, s.push("mips", imageFor("mips", layerOf("a=1"))), "it is for linux/mips, and this machine needs linux/")
	wantFailure(t, s.push("index", indexOf(map[string]v1.Image{"mips": imageFor("mips")})), "it is for linux/mips")

	var huge bytes.Buffer
	must(0, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "huge", Size: mostUnpacked + 1}))
	wantFailure(t, s.push("huge", imageOf(layerFrom(huge.Bytes()))), "larger than the limit of 16 GB")

	last := must(must(remote.Image(must(name.ParseReference(ref)))).Layers())[1]
	content := must(io.ReadAll(must(last.Compressed())))
	s.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		isLast := strings.HasSuffix(r.URL.Path, must(last.Digest()).String())
		if isLast {
			w.Header().Set("Content-Length", fmt.Sprint(len(content)))
			_, _ = w.Write(content[:len(content)/2])
		}
		return isLast
	}))
	wantFailure(t, ref, "the download was cut off")
}

func TestLogin(t *testing.T) {
	s := serve(t)
	ref := s.push("1", imageOf(layerOf("a=1")))
	s.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if _, password, _ := r.BasicAuth(); password == "open-sesame" {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}))
	wantFailure(t, ref, "the registry refused the login")
	login := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, s.host, base64.StdEncoding.EncodeToString([]byte("user:open-sesame")))
	for _, file := range []string{os.Getenv("DOCKER_CONFIG") + "/config.json", os.Getenv("HELM_REGISTRY_CONFIG")} {
		must(0, os.WriteFile(file, []byte(login), 0o600))
		wantFiles(t, must(newCache(t.TempDir()).Pull(t.Context(), ref)).Root, "a=1")
		must(0, os.Remove(file))
	}
}

func TestRunsShareTheCache(t *testing.T) {
	s, dir, layer := serve(t), t.TempDir(), layerOf("a=1")
	ref := s.push("1", imageOf(layer))
	var downloads atomic.Int32
	s.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, must(layer.Digest()).String()) {
			downloads.Add(1)
		}
		return false
	}))
	must(0, os.MkdirAll(dir+"/partial/root", 0o700))
	must(0, os.WriteFile(dir+"/partial/root/of-a-killed-run", nil, 0o600))
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() { wantFiles(t, must(newCache(dir).Pull(t.Context(), ref)).Root, "a=1") })
	}
	runs.Wait()
	if downloads.Load() != 1 {
		t.Errorf("the layer was downloaded %d times", downloads.Load())
	}
	s.push("1", imageOf(layerOf("a=2")))
	wantFiles(t, must(newCache(dir).Pull(t.Context(), ref)).Root, "a=2")
}

func TestImagesOnDisk(t *testing.T) {
	dir, layer := t.TempDir(), layerOf("a=1")
	must(0, must(layout.Write(dir+"/layout", empty.Index)).AppendImage(imageOf(layer)))
	must(0, tarball.WriteToFile(dir+"/docker.tar", must(name.ParseReference("operator:1")), imageOf(layer)))
	file := must(os.Create(dir + "/oci.tar"))
	w := tar.NewWriter(file)
	must(0, w.AddFS(os.DirFS(dir+"/layout")))
	must(0, w.Close())
	must(0, file.Close())
	for _, path := range []string{"layout", "docker.tar", "oci.tar"} {
		wantFiles(t, must(newCache(t.TempDir()).Open(t.Context(), filepath.Join(dir, path))).Root, "a=1")
	}

	wantFailure(t, dir+"/absent.tar", "no such file")
	wantFailure(t, dir, "neither an OCI layout nor an archive")
	other := must(io.ReadAll(must(layerOf("a=2").Compressed())))
	must(0, os.WriteFile(dir+"/layout/blobs/sha256/"+must(layer.Digest()).Hex, other, 0o600))
	wantFailure(t, dir+"/layout", "does not have the digest")
	if _, err := newCache(t.TempDir()).Pull(t.Context(), dir+"/docker.tar"); err == nil {
		t.Error("a container's image has named a file on this machine")
	}
}
