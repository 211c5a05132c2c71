//go:build linux

package cli

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"log"
	"maps"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	containers "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/registry"
)

// loopbackRegistry is the host of a registry that lasts as long as a test.
type loopbackRegistry string

func startRegistry(t testing.TB) loopbackRegistry {
	if testing.Short() {
		t.Skip("this starts a control plane")
	}
	server := httptest.NewServer(containers.New(containers.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return loopbackRegistry(server.Listener.Addr().String())
}

// imageOf makes an image from the content of each path. Content that begins with "->" makes a link.
func imageOf(config v1.Config, files map[string]string) v1.Image {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if target, isLink := strings.CutPrefix(files[path], "->"); isLink {
			must(0, w.WriteHeader(&tar.Header{Name: path, Typeflag: tar.TypeSymlink, Linkname: target}))
		} else {
			must(0, w.WriteHeader(&tar.Header{Name: path, Mode: 0o755, Size: int64(len(files[path]))}))
			must(io.WriteString(w, files[path]))
		}
	}
	must(0, w.Close())
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	base := must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config}))
	return must(mutate.AppendLayers(base, must(tarball.LayerFromOpener(open, tarball.WithCompressionLevel(gzip.NoCompression)))))
}

func (host loopbackRegistry) pushImage(tag string, image v1.Image) string {
	ref := string(host) + "/operator:" + tag
	must(0, remote.Write(must(name.ParseReference(ref)), image))
	return ref
}

func textOf(path string) string { return string(must(os.ReadFile(path))) }

// cacheManifests are the Cache example's manifests, as a chart's templates, with an image.
func cacheManifests(image string) string {
	manager := strings.Replace(textOf(example+"/config/manager/manager.yaml"), "example.com/cache-operator:v1", image, 1)
	return textOf(example+"/config/crd/caches.yaml") + "---\n" + manager + "---\n" +
		textOf(example+"/config/rbac/rbac.yaml") + "    namespace: default\n"
}

// pushCache pushes a form of the Cache example as Kubebuilder's Dockerfile would pack it, and a chart for it.
func (host loopbackRegistry) pushCache(t testing.TB, form, version string) (address string) {
	config := v1.Config{User: "65532:65532", Entrypoint: []string{"/manager"}}
	image := host.pushImage(version, imageOf(config, map[string]string{"manager": textOf(exampleBinary(form))}))
	archive := must(chartutil.Save(&chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: "v2", Name: "cache", Version: version},
		Templates: []*common.File{{Name: "templates/all.yaml", Data: []byte(cacheManifests(image))}},
	}, t.TempDir()))
	ref := string(host) + "/charts/cache:" + version
	client := must(registry.NewClient(registry.ClientOptPlainHTTP(), registry.ClientOptCredentialsFile(t.TempDir()+"/none.json")))
	must(client.Push(must(os.ReadFile(archive)), ref))
	return "oci://" + ref
}

// asStranger runs daytwo as a user other than root, with an empty home folder and no program on the PATH.
func (r *run) asStranger() *run {
	const user = 1000
	r.Env = []string{"TMPDIR=" + r.temp, "HOME=" + r.t.TempDir(), "PATH=" + r.t.TempDir()}
	r.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getgid(), Size: 1}},
	}
	return r
}
