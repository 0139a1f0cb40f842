package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const fieldOwner = client.FieldOwner("sandbox")

// Decode parses a stream of YAML or JSON documents, leaving out the empty ones.
func Decode(manifests string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifests), 4096)
	for {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, fmt.Errorf("decoding manifests: %w", err)
		case object != nil:
			objects = append(objects, object)
		}
	}
}

// Apply applies YAML documents in order, server-side, taking over any field that they set.
// It returns once the CRDs among them are served.
func (c *Cluster) Apply(ctx context.Context, manifests string) error {
	objects, err := Decode(manifests)
	if err != nil {
		return err
	}
	var pendingCRDs []string
	for _, object := range objects {
		isCRD := object.GetKind() == "CustomResourceDefinition"
		if !isCRD {
			if err := c.AwaitCRDs(ctx, pendingCRDs...); err != nil {
				return err
			}
			pendingCRDs = nil
		}
		if err := c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), fieldOwner, client.ForceOwnership); err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
		if isCRD {
			pendingCRDs = append(pendingCRDs, object.GetName())
		}
	}
	return c.AwaitCRDs(ctx, pendingCRDs...)
}

// InstallCRDs applies YAML files, or all the *.yaml files of directories, and waits until the
// CRDs in them are served.
func (c *Cluster) InstallCRDs(ctx context.Context, paths ...string) error {
	var documents []string
	for _, path := range paths {
		files, err := filepath.Glob(filepath.Join(path, "*.yaml"))
		if err != nil {
			return err
		}
		if len(files) == 0 {
			files = []string{path}
		}
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				return fmt.Errorf("reading CRDs: %w", err)
			}
			documents = append(documents, string(data))
		}
	}
	return c.Apply(ctx, strings.Join(documents, "\n---\n"))
}

// AwaitCRDs waits until the named CRDs are established and can be discovered.
func (c *Cluster) AwaitCRDs(ctx context.Context, names ...string) error {
	for _, name := range names {
		err := Await(ctx, time.Minute, "CRD "+name, func(ctx context.Context) error {
			crd := &apiextensionsv1.CustomResourceDefinition{}
			if err := c.Client.Get(ctx, client.ObjectKey{Name: name}, crd); err != nil {
				return err
			}
			if !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
				return fmt.Errorf("not established: %v", crd.Status.Conditions)
			}
			kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
			for _, version := range crd.Spec.Versions {
				if !version.Served {
					continue
				}
				if _, err := c.Client.RESTMapper().RESTMapping(kind, version.Name); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
