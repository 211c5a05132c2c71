package image

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

var thisPlatform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

func wrongPlatform(offered ...string) error {
	return fmt.Errorf("it is for %s, and this machine needs %s", cmp.Or(strings.Join(offered, ", "), "no platform"), thisPlatform)
}

// configOf computes the digest itself, because a file on disk may claim any digest.
func configOf(source v1.Image) (*v1.ConfigFile, v1.Hash, error) {
	raw, err := source.RawConfigFile()
	if err != nil {
		return nil, v1.Hash{}, err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(raw))
	switch {
	case err != nil:
		return nil, v1.Hash{}, fmt.Errorf("reading its configuration: %w", err)
	case config.Platform() == nil:
		return nil, v1.Hash{}, wrongPlatform()
	case !config.Platform().Satisfies(thisPlatform):
		return nil, v1.Hash{}, wrongPlatform(config.Platform().String())
	}
	digest, _, err := v1.SHA256(bytes.NewReader(raw))
	return config, digest, err
}

// forThisPlatform picks an image from an index, or from the indexes in that index.
func forThisPlatform(index v1.ImageIndex) (v1.Image, error) {
	const deepestIndex = 3
	var offered []string
	for range deepestIndex {
		manifest, err := index.IndexManifest()
		if err != nil {
			return nil, err
		}
		var fitting []v1.Descriptor
		for _, each := range manifest.Manifests {
			isListed := slices.ContainsFunc(fitting, func(other v1.Descriptor) bool { return other.Digest == each.Digest })
			switch {
			case isListed || each.Platform != nil && each.Platform.OS == "unknown": // a second tag, or an attestation
			case each.Platform == nil || each.Platform.Satisfies(thisPlatform):
				fitting = append(fitting, each)
			default:
				offered = append(offered, each.Platform.String())
			}
		}
		switch {
		case len(fitting) == 0:
			return nil, wrongPlatform(offered...)
		case len(fitting) > 1 && fitting[0].Platform == nil:
			return nil, fmt.Errorf("it holds %d images, and must hold only one", len(fitting))
		case !fitting[0].MediaType.IsIndex():
			return index.Image(fitting[0].Digest)
		}
		if index, err = index.ImageIndex(fitting[0].Digest); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("its indexes are nested more than %d deep", deepestIndex)
}
