package download

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/helmpath"
)

// Helm's own package for repositories is not used, because it links a WebAssembly runtime for Helm's plugins.

// chartVersion is an entry of a repository's index.yaml.
type chartVersion struct {
	Version, Digest string
	URLs            []string
}

// fromRepository downloads https://HOST/REPOSITORY/CHART, with or without :VERSION.
func fromRepository(ctx context.Context, address *url.URL) ([]byte, error) {
	folder, last := path.Split(strings.TrimSuffix(address.Path, "/"))
	chart, version, _ := strings.Cut(last, ":")
	if chart == "" {
		return nil, errors.New("add the chart's name to the repository's address, as /CHART or /CHART:VERSION")
	}
	index, err := readIndex(ctx, address.ResolveReference(&url.URL{Path: folder}))
	if err != nil {
		return nil, err
	}
	return index.download(ctx, chart, version)
}

// index is a repository's index.yaml.
type index struct {
	Entries map[string][]chartVersion
	address *url.URL
}

func readIndex(ctx context.Context, repository *url.URL) (*index, error) {
	x := &index{address: repository.ResolveReference(&url.URL{Path: "index.yaml"})}
	text, err := get(ctx, x.address, largestIndex)
	if err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal(text, x); err != nil {
		return nil, fmt.Errorf("%s is not the index of a Helm repository", x.address.Path)
	}
	return x, nil
}

func (x *index) download(ctx context.Context, chart, version string) ([]byte, error) {
	if len(x.Entries[chart]) == 0 {
		return nil, fmt.Errorf("the repository has no chart %s", chart)
	}
	entry, err := pick(x.Entries[chart], version)
	if err != nil {
		return nil, err
	}
	archive, err := x.address.Parse(entry.URLs[0])
	if err != nil {
		return nil, err
	}
	if archive.Scheme == "oci" {
		return fromRegistry(ctx, archive, "")
	}
	content, err := get(ctx, archive, largestFile)
	if sum := sha256.Sum256(content); err == nil && entry.Digest != "" && !strings.HasSuffix(entry.Digest, hex.EncodeToString(sum[:])) {
		return nil, errors.New("the archive does not have the digest that the repository's index states")
	}
	return content, err
}

// pick returns the wanted version, or the newest version within a range. "" allows any version but a pre-release.
func pick(entries []chartVersion, wanted string) (chartVersion, error) {
	allowed, notRange := semver.NewConstraint(cmp.Or(wanted, "*"))
	isExact := func(entry chartVersion) bool {
		return strings.TrimPrefix(entry.Version, "v") == strings.TrimPrefix(wanted, "v")
	}
	hasExact := slices.ContainsFunc(entries, isExact)
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry chartVersion) bool {
		version, err := semver.NewVersion(entry.Version)
		if err != nil || len(entry.URLs) == 0 {
			return true
		} else if hasExact {
			return !isExact(entry)
		}
		return notRange != nil || !allowed.Check(version)
	})
	if len(entries) == 0 {
		return chartVersion{}, fmt.Errorf("the repository has no version %s of the chart", cmp.Or(wanted, "but pre-releases"))
	}
	return slices.MaxFunc(entries, func(a, b chartVersion) int {
		return semver.MustParse(a.Version).Compare(semver.MustParse(b.Version))
	}), nil
}

// logIn adds the login that `helm repo add` has saved for the repository that a request goes to.
func logIn(request *http.Request) error {
	file := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return err
	}
	var saved struct {
		Repositories []struct{ URL, Username, Password string }
	}
	if yaml.Unmarshal(text, &saved) != nil { // the parser's error could quote a password
		return fmt.Errorf("%s is not a list of Helm repositories", file)
	}
	for _, repository := range saved.Repositories {
		if repository.Username != "" && strings.HasPrefix(request.URL.String(), strings.TrimSuffix(repository.URL, "/")+"/") {
			request.SetBasicAuth(repository.Username, repository.Password)
		}
	}
	return nil
}
