package daytwotest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// object is an object to install. origin names its file, or the field that it was given in.
type object struct {
	*unstructured.Unstructured
	origin string
}

// readObjects reads the objects of some kinds from files and folders. It does not enter the folders inside a folder.
func readObjects(paths []string, mustExist bool, kinds ...string) (objects []object, err error) {
	for _, path := range paths {
		files, err := filesIn(path)
		if errors.Is(err, os.ErrNotExist) && !mustExist {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, file := range files {
			more, err := readFile(file, kinds)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			objects = append(objects, more...)
		}
	}
	return objects, nil
}

func filesIn(path string) (files []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if ending := filepath.Ext(entry.Name()); !entry.IsDir() && (ending == ".yaml" || ending == ".yml" || ending == ".json") {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files, err
}

func readFile(file string, kinds []string) (objects []object, err error) {
	text, err := os.ReadFile(file)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return nil, err
	}
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		fields, _ := document.(map[string]any) // a folder may also hold patches, which are lists
		items, _ := fields["items"].([]any)
		for _, item := range append(items, fields) {
			content, _ := item.(map[string]any)
			for _, kind := range kinds {
				if content["kind"] == kind {
					objects = append(objects, object{&unstructured.Unstructured{Object: content}, file})
				}
			}
		}
	}
}

// convertObjects gives typed objects their kind, which they often lack.
func convertObjects[O runtime.Object](typed []O, kind schema.GroupVersionKind, origin string) (objects []object, err error) {
	for _, each := range typed {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(each.DeepCopyObject())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
		o := object{&unstructured.Unstructured{Object: content}, origin}
		o.SetGroupVersionKind(kind)
		objects = append(objects, o)
	}
	return objects, nil
}

// create creates the last object of each kind and name.
func (e *Environment) create(ctx context.Context, objects []object, resources map[string]string) (created []object, err error) {
	last := map[string]int{}
	for i, o := range objects {
		last[o.GetKind()+" "+o.GetName()] = i
	}
	for i, o := range objects {
		if last[o.GetKind()+" "+o.GetName()] != i {
			continue
		}
		o.SetResourceVersion("")
		resource := o.GroupVersionKind().GroupVersion().WithResource(resources[o.GetKind()])
		if o.Unstructured, err = e.client.Resource(resource).Create(ctx, o.Unstructured, metav1.CreateOptions{}); err != nil {
			return nil, fmt.Errorf("%s: %s %s in %s: %w",
				o.origin, objects[i].GetKind(), objects[i].GetName(), resource.GroupVersion(), err)
		}
		created = append(created, o)
	}
	return created, nil
}
