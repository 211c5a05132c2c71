package launch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	securejoin "github.com/cyphar/filepath-securejoin"
	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/daytwo-k8s/daytwo/internal/supervisor"
)

// writeVolumes writes the container's volumes and says where they go.
// Any volume that is not made of API objects is an empty folder.
func (v *podValues) writeVolumes(ctx context.Context) ([]supervisor.Mount, error) {
	env, err := v.env(ctx)
	if err != nil {
		return nil, err
	}
	var mounts []supervisor.Mount
	for _, m := range v.container.VolumeMounts {
		if v.options.Isolation == None && !strings.HasPrefix(m.MountPath, "/tmp/") {
			continue // without a mount namespace, the volume cannot appear at its path
		}
		volumes := v.options.Pod.Spec.Volumes
		volume := volumes[slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == m.Name })]
		root := filepath.Join(v.volumes, volume.Name)
		if err := v.writeVolume(ctx, root, volume); err != nil {
			return nil, fmt.Errorf("volume %s: %w", volume.Name, err)
		}
		subPath := "." + filepath.Clean("/"+cmp.Or(m.SubPath, expand(m.SubPathExpr, env)))
		source, err := securejoin.SecureJoin(root, subPath) // an init container may have left a link to a host file
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(source); errors.Is(err, fs.ErrNotExist) {
			if err := inVolume(root, func(volume *os.Root) error { return volume.MkdirAll(subPath, 0o700) }); err != nil {
				return nil, err
			}
		}
		mounts = append(mounts, supervisor.Mount{Source: source, Target: filepath.Join("/", m.MountPath)})
	}
	return mounts, nil
}

func (v *podValues) writeVolume(ctx context.Context, root string, volume corev1.Volume) error {
	files := map[string][]byte{}
	for _, projection := range projectionsOf(volume) {
		projected, err := v.project(ctx, projection)
		if err != nil {
			return err
		}
		maps.Copy(files, projected)
	}
	return inVolume(root, func(volume *os.Root) error {
		var errs []error
		for name, content := range files {
			// If the command has changed a file, the change stays until the file's source changes.
			if old, written := v.written[filepath.Join(root, name)]; !written || !bytes.Equal(old, content) {
				v.written[filepath.Join(root, name)] = content
				errs = append(errs,
					volume.MkdirAll(filepath.Dir(name), 0o700),
					volume.WriteFile(name+".new", content, 0o700),
					volume.Rename(name+".new", name),
				)
			}
		}
		return errors.Join(errs...)
	})
}

// inVolume confines writes to a volume, because the command may have left a symlink to a host file in the volume.
func inVolume(dir string, write func(*os.Root) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	volume, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return errors.Join(write(volume), volume.Close())
}

func projectionsOf(volume corev1.Volume) []corev1.VolumeProjection {
	switch {
	case volume.Projected != nil:
		return volume.Projected.Sources
	case volume.ConfigMap != nil:
		from := volume.ConfigMap
		return []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: from.LocalObjectReference, Items: from.Items, Optional: from.Optional,
		}}}
	case volume.Secret != nil:
		from, name := volume.Secret, corev1.LocalObjectReference{Name: volume.Secret.SecretName}
		return []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{
			LocalObjectReference: name, Items: from.Items, Optional: from.Optional,
		}}}
	case volume.DownwardAPI != nil:
		return []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: volume.DownwardAPI.Items}}}
	default:
		return nil
	}
}

func (v *podValues) project(ctx context.Context, from corev1.VolumeProjection) (map[string][]byte, error) {
	files := map[string][]byte{}
	switch {
	case from.ServiceAccountToken != nil:
		files[from.ServiceAccountToken.Path] = []byte(v.token)
	case from.ConfigMap != nil && from.ConfigMap.Name == "kube-root-ca.crt":
		// The root CA publisher may not have created this ConfigMap in the namespace yet.
		return pickItems(map[string][]byte{"ca.crt": v.options.Cluster.CAData}, from.ConfigMap.Items, from.ConfigMap.Optional)
	case from.ConfigMap != nil:
		data, binary, err := v.configMap(ctx, from.ConfigMap.Name, from.ConfigMap.Optional)
		if err != nil {
			return nil, err
		}
		maps.Copy(data, binary)
		return pickItems(data, from.ConfigMap.Items, from.ConfigMap.Optional)
	case from.Secret != nil:
		return v.projectSecret(ctx, from.Secret)
	case from.DownwardAPI != nil:
		for _, item := range from.DownwardAPI.Items {
			if item.FieldRef != nil {
				files[item.Path] = []byte(v.field(item.FieldRef.FieldPath))
			} else {
				files[item.Path] = []byte(v.resource(item.ResourceFieldRef))
			}
		}
	}
	return files, nil
}

func (v *podValues) projectSecret(ctx context.Context, from *corev1.SecretProjection) (map[string][]byte, error) {
	data, err := v.secret(ctx, from.Name, new(true))
	if err != nil {
		return nil, err
	}
	if data != nil || isTrue(from.Optional) {
		return pickItems(data, from.Items, from.Optional)
	}
	if data, err = placeholderCertificate(); err != nil {
		return nil, err
	}
	return pickItems(data, from.Items, new(true)) // the real Secret may have other keys
}

// placeholderCertificate fills a Secret volume whose Secret does not exist. Such a Secret is nearly always a
// certificate, and the controller would not start without it.
var placeholderCertificate = sync.OnceValues(func() (map[string][]byte, error) {
	cert, key, err := certutil.GenerateSelfSignedCertKey("localhost", nil, nil)
	return map[string][]byte{corev1.TLSCertKey: cert, corev1.TLSPrivateKeyKey: key, "ca.crt": cert}, err
})

func pickItems(data map[string][]byte, items []corev1.KeyToPath, optional *bool) (map[string][]byte, error) {
	if len(items) == 0 {
		return data, nil
	}
	files := map[string][]byte{}
	for _, item := range items {
		if content, ok := data[item.Key]; ok {
			files[item.Path] = content
		} else if !isTrue(optional) {
			return nil, fmt.Errorf("its source has no key %q, so a kubelet cannot mount it", item.Key)
		}
	}
	return files, nil
}
