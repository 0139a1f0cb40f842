package input

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

const (
	// sourceAnnotation follows a resource through Kustomize, whose patches keep annotations with this prefix.
	sourceAnnotation = "internal.config.kubernetes.io/gitops-import-source"
	kustomizeFirst   = "correct it, or render it yourself: kustomize build --enable-alpha-plugins --enable-helm DIR | kubectl gitops import -f -"
)

var (
	// remote matches everything that Kustomize would download or clone.
	remote = regexp.MustCompile(`(?i)^(?:git::|https?:|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[/:])`)
	// pathFields are the fields in which a kustomization or a built-in plug-in names YAML to load.
	pathFields = []string{"resources", "components", "crds", "configurations", "generators", "transformers", "validators",
		"patchesStrategicMerge", "path", "paths", "targetFilePath"}
	// library guards the global state of Kustomize.
	library sync.Mutex
)

// build is the file system of one run of Kustomize. Kustomize has no switch against fetching, but it
// learns every name from a file, so each file is checked before it is handed out.
type build struct {
	filesys.FileSystem
	r *reader
	// virtual holds files that are not on disk.
	virtual map[string][]byte
	// These hold the files that are listed as resources, as any YAML, and as the data of a ConfigMap or Secret.
	resources, structured, verbatim map[string]bool
	// sources is indexed by the value of sourceAnnotation.
	sources []Document
	// doubts are those of kustomizations and patches, which may concern any resource.
	doubts []string
	// err is the first refusal, which Kustomize may hide behind an error of its own.
	err error
}

// isolate keeps Kustomize from printing, and from remembering a schema. It returns what undoes that.
func isolate() func() {
	library.Lock()
	stderr, logs, limit := os.Stderr, log.Writer(), jsonpatch.AccumulatedCopySizeLimit
	os.Stderr, jsonpatch.AccumulatedCopySizeLimit = nil, yamlfile.MaxSize
	log.SetOutput(io.Discard)
	return func() {
		os.Stderr, jsonpatch.AccumulatedCopySizeLimit = stderr, limit
		log.SetOutput(logs)
		if openapi.GetSchemaVersion() != defaultSchema {
			openapi.ResetOpenAPI()
		}
		library.Unlock()
	}
}

var defaultSchema = openapi.GetSchemaVersion()

// render runs Kustomize on a folder. If prepare is given, it supplies the kustomization as virtual files.
func (r *reader) render(dir string, prepare func(*build) error) (documents []Document, err error) {
	if r.rendering[dir] {
		return nil, fmt.Errorf("the kustomization in %s includes itself", r.at(dir))
	}
	if len(r.rendering) == 0 {
		defer isolate()()
	}
	r.rendering[dir] = true
	defer func() {
		delete(r.rendering, dir)
		if cause := recover(); cause != nil { // Kustomize panics on some malformed input.
			documents, err = nil, fmt.Errorf("the kustomization cannot be rendered: %v: %s", cause, kustomizeFirst)
		}
	}()
	b := &build{FileSystem: filesys.MakeFsOnDisk(), r: r, virtual: map[string][]byte{},
		resources: map[string]bool{}, structured: map[string]bool{}, verbatim: map[string]bool{}}
	if prepare != nil {
		if err := prepare(b); err != nil {
			return nil, err
		}
	}
	rendered, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(b, dir)
	if err := cmp.Or(b.err, err); err != nil {
		return nil, fmt.Errorf("the kustomization cannot be rendered: %s: %s", strings.Join(strings.Fields(err.Error()), " "), kustomizeFirst)
	}
	for _, resource := range rendered.Resources() {
		d := Document{Document: yamlfile.Document{Position: r.at(cmp.Or(kustomizationIn(dir), dir))}}
		annotations := resource.GetAnnotations()
		if i, err := strconv.Atoi(annotations[sourceAnnotation]); err == nil && i >= 0 && i < len(b.sources) {
			d = b.sources[i]
		}
		delete(annotations, sourceAnnotation)
		if err := resource.SetAnnotations(annotations); err != nil {
			return nil, d.Errorf("%w", err)
		}
		text, err := resource.RNode.String()
		if err != nil {
			return nil, d.Errorf("%w", err)
		}
		parsed, err := yamlfile.Parse(d.File+", once rendered", []byte(text))
		if err != nil {
			return nil, err
		}
		for _, p := range parsed {
			if err := r.spend(&r.rendered, p.Size, d.Position); err != nil {
				return nil, err
			}
			d.Value, d.Doubts = respell(p.Value, d.Value), distinct(d.Doubts, b.doubts)
			documents = append(documents, d)
		}
	}
	return documents, nil
}

func distinct(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// respell gives unchanged numbers their spelling back, since a JSON patch turns 1.10 into 1.1.
func respell(value, source any) any {
	switch value := value.(type) {
	case json.Number:
		written, _ := source.(json.Number)
		before, err := written.Float64()
		if after, _ := value.Float64(); err == nil && before == after && len(written) > len(value) {
			return written
		}
	case []any:
		list, _ := source.([]any)
		for i := range min(len(value), len(list)) {
			value[i] = respell(value[i], list[i])
		}
	case object:
		fields, _ := source.(object)
		for key := range value {
			value[key] = respell(value[key], fields[key])
		}
	}
	return value
}

// CleanedAbs also knows the virtual files.
func (b *build) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, found := b.virtual[path]; found {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	if _, found := b.virtual[filepath.Join(path, "kustomization.yaml")]; found {
		return filesys.ConfirmedDir(path), "", nil
	}
	if isKustomization(path) && isFile(path) {
		// Under the name that a link points to, it would not be checked as a kustomization.
		return filesys.ConfirmedDir(resolve(filepath.Dir(path))), filepath.Base(path), nil
	}
	return b.FileSystem.CleanedAbs(path)
}

// ReadFile is the only way in which Kustomize gets the content of a file.
func (b *build) ReadFile(path string) (data []byte, err error) {
	if data, found := b.virtual[path]; found {
		return data, nil
	}
	if b.err != nil || !isFile(path) {
		return nil, cmp.Or(b.err, fs.ErrNotExist)
	}
	data, err = b.handOut(path)
	b.err = cmp.Or(b.err, err)
	return data, err
}

func (b *build) handOut(path string) ([]byte, error) {
	if b.verbatim[path] && !b.structured[path] && !isKustomization(path) {
		f, at := b.r.open(path), b.r.at(path)
		if err := cmp.Or(f.err, b.r.countUse(at), b.r.spend(&b.r.used, len(f.data), at)); err != nil {
			return nil, err
		}
		return yamlfile.Text(f.data)
	}
	documents, err := b.r.use(path)
	if err != nil {
		return nil, err
	}
	if b.resources[path] && !isKustomization(path) {
		return b.encodeResources(documents)
	}
	for _, d := range documents {
		b.doubts = append(b.doubts, d.Doubts...)
	}
	if !isKustomization(path) {
		return encode(documents)
	}
	if len(documents) != 1 {
		return nil, b.r.at(path).Errorf("a kustomization must be one document")
	}
	data, err := b.kustomization(documents[0], filepath.Dir(path))
	if err != nil {
		return nil, documents[0].Errorf("%w", err)
	}
	return data, nil
}

// kustomization checks a kustomization, and replaces its PolicyGenerators with what they generate.
func (b *build) kustomization(d Document, dir string) ([]byte, error) {
	var k types.Kustomization
	data, err := json.Marshal(d.Value)
	if err := cmp.Or(err, k.Unmarshal(data)); err != nil {
		return nil, err
	}
	k.FixKustomization()
	if len(k.HelmCharts) > 0 {
		return nil, errors.New("it has a Helm chart, which is never fetched or rendered")
	}
	var fixed object
	if err := recode(k, &fixed); err != nil {
		return nil, err
	}
	if err := b.check(fixed, dir); err != nil {
		return nil, err
	}
	for _, name := range k.Resources {
		if _, err := os.Stat(join(dir, name)); err != nil {
			return nil, fmt.Errorf("it refers to %s: %w", name, withoutPath(err))
		}
		b.resources[join(dir, name)] = true
	}
	var generated []Document
	for _, list := range []*[]string{&k.Generators, &k.Transformers, &k.Validators} {
		// Kustomize gets only the configurations that were checked, since one can be the result of patches.
		configs, err := b.configs(*list, dir, d)
		if err != nil {
			return nil, err
		}
		var builtin []Document
		for _, config := range configs {
			switch kind := config.GroupVersionKind(); {
			case isGenerator(config.Document) && list == &k.Generators:
				generated = append(generated, b.r.generate(config, dir)...)
			case textAt(config.Object(), "apiVersion") != "builtin" || strings.HasPrefix(kind.Kind, "Helm"):
				return nil, fmt.Errorf("it uses the plug-in %q, which is never run", kind.Kind)
			default:
				if err := b.check(config.Object(), dir); err != nil {
					return nil, err
				}
				builtin, b.doubts = append(builtin, config), append(b.doubts, config.Doubts...)
			}
		}
		if len(*list) > 0 {
			data, err := encode(builtin)
			if *list = []string{b.add(dir, data)}; err != nil {
				return nil, err
			}
		}
	}
	if len(generated) > 0 {
		data, err := b.encodeResources(generated)
		if k.Resources = append(k.Resources, b.add(dir, data)); err != nil {
			return nil, err
		}
	}
	return json.Marshal(k)
}

// configs reads plug-in configurations. An entry is a file, a kustomization, or the text itself.
func (b *build) configs(entries []string, dir string, parent Document) (configs []Document, err error) {
	for _, entry := range entries {
		var more []Document
		if path := join(dir, entry); b.Exists(path) && !strings.Contains(entry, "\n") {
			if more, err = b.r.load(cmp.Or(kustomizationIn(path), path)); err != nil {
				return nil, err
			}
			configs = append(configs, more...)
			continue
		}
		inline, err := b.inline(entry)
		if err != nil {
			return nil, err
		}
		for _, d := range inline {
			if d.Object() == nil {
				return nil, fmt.Errorf("it refers to %s, which does not exist", entry)
			}
			d.Position = parent.Position
			configs = append(configs, Document{Document: d})
		}
	}
	return configs, nil
}

// inline parses YAML that stands inside a string, and counts it against the limits.
func (b *build) inline(text string) ([]yamlfile.Document, error) {
	documents, err := b.r.parseText("inline YAML", []byte(text))
	for _, d := range documents {
		for _, repeat := range d.Repeats {
			if repeat.Differs {
				b.doubts = append(b.doubts, "in YAML inside a kustomization "+repeat.String())
			}
		}
	}
	return documents, err
}

// check refuses a kustomization or a built-in plug-in that names anything remote.
func (b *build) check(config object, dir string) error {
	names := textsUnder(config, pathFields...)
	for _, name := range names {
		b.structured[join(dir, name)] = true
	}
	for _, source := range textsUnder(config, "files", "envs", "env") {
		if _, name, hasKey := strings.Cut(source, "="); hasKey {
			source = name
		}
		names, b.verbatim[join(dir, source)] = append(names, source), true
	}
	if i := slices.IndexFunc(names, remote.MatchString); i >= 0 {
		return fmt.Errorf("%s is remote, and is never fetched", names[i])
	}
	for _, patch := range textsUnder(config, "patch", "patches", "patchesStrategicMerge", "paths", "jsonOp") {
		if _, err := b.inline(patch); err != nil {
			return err
		}
	}
	return nil
}

// add makes a virtual file, and returns its name within dir.
func (b *build) add(dir string, data []byte) string {
	name := fmt.Sprintf(".generated-%d.yaml", len(b.virtual))
	b.virtual[filepath.Join(dir, name)] = data
	return name
}

// encodeResources marks each document, so that its position and doubts are known after the rendering.
func (b *build) encodeResources(documents []Document) ([]byte, error) {
	marked := make([]Document, len(documents))
	for i, d := range documents {
		o := maps.Clone(d.Object())
		metadata, _ := o["metadata"].(object)
		if textAt(o, "kind") == "" || metadata["name"] == nil {
			return nil, d.Errorf("this is not a Kubernetes object: it needs a kind and a name")
		}
		metadata = maps.Clone(metadata)
		if o["metadata"] = metadata; metadata["annotations"] == nil {
			delete(metadata, "annotations")
		}
		if err := unstructured.SetNestedField(o, strconv.Itoa(len(b.sources)), "metadata", "annotations", sourceAnnotation); err != nil {
			return nil, d.Errorf("%w", err)
		}
		b.sources, marked[i].Value = append(b.sources, d), o
	}
	return encode(marked)
}

// encode writes documents as JSON, which has no aliases or repeated keys, and keeps the spelling of numbers.
func encode(documents []Document) ([]byte, error) {
	var texts []string
	for _, d := range documents {
		data, err := json.Marshal(d.Value)
		if err != nil {
			return nil, d.Errorf("%w", err)
		}
		texts = append(texts, string(data))
	}
	return []byte(strings.Join(texts, "\n---\n")), nil
}
