package olm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// blob is a document of a file-based catalog. Its schema says which fields it has.
type blob struct {
	Schema         string     `json:"schema"`
	Name           string     `json:"name,omitempty"`
	Package        string     `json:"package,omitempty"`
	DefaultChannel string     `json:"defaultChannel,omitempty"`
	Entries        []entry    `json:"entries,omitempty"`
	Properties     []property `json:"properties,omitempty"`
}

// entry is an entry of a channel, or of a package's deprecations.
type entry struct {
	Name      string   `json:"name,omitempty"`
	Replaces  string   `json:"replaces,omitempty"`
	Skips     []string `json:"skips,omitempty"`
	SkipRange string   `json:"skipRange,omitempty"`
	Reference *blob    `json:"reference,omitempty"`
	Message   string   `json:"message,omitempty"`
}

type property struct {
	Type  string `json:"type"`
	Value any    `json:"value"`
}

type packageValue struct {
	PackageName string `json:"packageName"`
	Version     string `json:"version"`
}

type gvkValue struct {
	Group   string `json:"group"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
}

type objectValue struct {
	Data []byte `json:"data"`
}

// render returns the catalog in the file-based format.
func (c Catalog) render() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	for _, p := range c.Packages {
		blobs, err := p.blobs()
		if err != nil {
			return nil, fmt.Errorf("package %s: %w", p.Name, err)
		}
		for _, b := range blobs {
			if err := encoder.Encode(b); err != nil {
				return nil, fmt.Errorf("package %s: %w", p.Name, err)
			}
		}
	}
	return out.Bytes(), nil
}

func (p Package) blobs() ([]blob, error) {
	blobs := []blob{{Schema: "olm.package", Name: p.Name, DefaultChannel: p.defaultChannel()}}
	var deprecations []entry
	deprecate := func(schema, name, message string) {
		if message != "" {
			deprecations = append(deprecations, entry{Reference: &blob{Schema: schema, Name: name}, Message: message})
		}
	}
	deprecate("olm.package", "", p.Deprecated)
	for _, channel := range p.Channels {
		blobs = append(blobs, p.channelBlob(channel))
		deprecate("olm.channel", channel.Name, channel.Deprecated)
	}
	for _, version := range p.versions() {
		bundle, err := p.bundleBlob(version)
		if err != nil {
			return nil, fmt.Errorf("version %s: %w", version, err)
		}
		blobs = append(blobs, bundle)
		deprecate("olm.bundle", bundle.Name, p.release(version).Deprecated)
	}
	if len(deprecations) > 0 {
		blobs = append(blobs, blob{Schema: "olm.deprecations", Package: p.Name, Entries: deprecations})
	}
	return blobs, nil
}

func (p Package) channelBlob(channel Channel) blob {
	b := blob{Schema: "olm.channel", Package: p.Name, Name: channel.Name}
	for _, e := range channel.Entries {
		rendered := entry{Name: p.CSVName(e.Version), SkipRange: e.SkipRange}
		if e.Replaces != "" {
			rendered.Replaces = p.CSVName(e.Replaces)
		}
		for _, skipped := range e.Skips {
			rendered.Skips = append(rendered.Skips, p.CSVName(skipped))
		}
		b.Entries = append(b.Entries, rendered)
	}
	return b
}

// bundleBlob has the manifests inline and no image, so that OLM needs no Job to unpack it.
func (p Package) bundleBlob(version string) (blob, error) {
	release := p.release(version)
	content, err := p.bundle(version)
	if err != nil {
		return blob{}, err
	}
	properties := []property{{"olm.package", packageValue{p.Name, version}}}
	for _, crd := range content.csv.Spec.CustomResourceDefinitions.Owned {
		_, group, _ := strings.Cut(crd.Name, ".")
		properties = append(properties, property{"olm.gvk", gvkValue{group, crd.Version, crd.Kind}})
	}
	for _, crd := range release.RequiredAPIs {
		properties = append(properties, property{"olm.gvk.required", gvkValue{crd.Group, crd.Version, crd.Kind}})
	}
	for _, requirement := range release.RequiredPackages {
		properties = append(properties, property{"olm.package.required", requirement})
	}
	for _, object := range append([]runtime.Object{content.csv}, content.objects...) {
		data, err := json.Marshal(object)
		if err != nil {
			return blob{}, err
		}
		properties = append(properties, property{"olm.bundle.object", objectValue{data}})
	}
	return blob{Schema: "olm.bundle", Package: p.Name, Name: p.CSVName(version), Properties: properties}, nil
}
