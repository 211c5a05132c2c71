package image

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"github.com/apex/log"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/opencontainers/umoci/oci/layer"
)

// The limits of one image. docs/images.md states them.
const (
	mostDownloaded = 8 << 30
	mostUnpacked   = 16 << 30
	mostEntries    = 1_000_000
)

func init() { log.SetLevel(log.FatalLevel) } // umoci would print its warnings among daytwo's output

func unpack(ctx context.Context, source v1.Image, config *v1.ConfigFile, root string) error {
	layers, err := source.Layers()
	if err != nil {
		return err
	}
	if len(layers) != len(config.RootFS.DiffIDs) {
		return fmt.Errorf("it has %d layers, and its configuration lists %d", len(layers), len(config.RootFS.DiffIDs))
	}
	files := &extraction{root: root}
	for i, each := range layers {
		if err := files.applyLayer(ctx, each, config.RootFS.DiffIDs[i]); err != nil {
			return fmt.Errorf("layer %d of %d: %w", i+1, len(layers), err)
		}
	}
	// A container gets these from the kernel. An image may have anything under their names, even a link that leads out of it.
	for _, name := range []string{"dev", "proc", "sys"} {
		if err := os.RemoveAll(path.Join(root, name)); err != nil {
			return err
		}
	}
	return nil
}

// extraction applies archives to a folder, as layers are applied. umoci keeps links and whiteouts inside the folder.
type extraction struct {
	root          string
	size, entries int64
}

func (e *extraction) applyLayer(ctx context.Context, source v1.Layer, digest v1.Hash) error {
	content, err := source.Uncompressed()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	sum := sha256.New()
	hashed := io.TeeReader(content, sum)
	if err := e.apply(ctx, hashed); err != nil {
		return err
	}
	const longestPadding = 1 << 20
	if _, err := io.Copy(io.Discard, io.LimitReader(hashed, longestPadding)); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != digest.Hex {
		return errors.New("its content does not have the digest that the image's configuration states")
	}
	return nil
}

func (e *extraction) apply(ctx context.Context, archive io.Reader) error {
	if err := os.MkdirAll(e.root, 0o755); err != nil {
		return err
	}
	extractor := layer.NewTarExtractor(&layer.UnpackOptions{OnDiskFormat: layer.DirRootfs{MapOptions: layer.MapOptions{
		UIDMappings: []specs.LinuxIDMapping{{HostID: uint32(os.Geteuid()), Size: 1}},
		GIDMappings: []specs.LinuxIDMapping{{HostID: uint32(os.Getegid()), Size: 1}},
		Rootless:    true,
	}}})
	for entries := tar.NewReader(archive); ctx.Err() == nil; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := e.admit(header); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		if err := extractor.UnpackEntry(e.root, asOwnFile(header), entries); err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}
	}
	return context.Cause(ctx)
}

func (e *extraction) admit(header *tar.Header) error {
	e.size, e.entries = e.size+min(header.Size, mostUnpacked+1), e.entries+1
	switch name := path.Base(path.Clean(header.Name)); {
	case e.size > mostUnpacked:
		return fmt.Errorf("the files are larger than the limit of %d GB", mostUnpacked>>30)
	case e.entries > mostEntries:
		return fmt.Errorf("there are more files than the limit of %d", mostEntries)
	case name == ".wh." || name == ".wh.." || name == ".wh...":
		return fmt.Errorf("%s: a whiteout must name a file in its own folder", header.Name)
	default:
		return nil
	}
}

// asOwnFile makes an entry an ordinary file of the user: with no other owner, no privilege, and no mode that would keep
// the user from removing the cache.
func asOwnFile(header *tar.Header) *tar.Header {
	own := &tar.Header{
		Typeflag: header.Typeflag, Name: header.Name, Linkname: header.Linkname, Size: header.Size,
		ModTime: header.ModTime, Mode: header.Mode&0o777 | 0o600,
	}
	if own.Typeflag == tar.TypeDir {
		own.Mode |= 0o700
	}
	return own
}
