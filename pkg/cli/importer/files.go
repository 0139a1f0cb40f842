package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

// MaxFiles limits the files and folders of a source, and how often Kustomize may refer to them.
const MaxFiles = 5000

const renderFirst = "render it first: kustomize build --enable-alpha-plugins DIR | kubectl gitops import -f -"

var kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// transformers are the fields of a kustomization that change what its resources mean.
var transformers = []string{"patches", "patchesStrategicMerge", "patchesJson6902", "components", "replacements", "vars",
	"transformers", "namePrefix", "nameSuffix", "helmCharts"}

// tree reads the files of one source.
type tree struct {
	*importer
	Source
	parsed map[string][]yamlfile.Document
	visits int
}

// found is a document, with its folder and the namespace that a kustomization gives it.
type found struct {
	yamlfile.Document
	// dir is the folder of its file.
	dir string
	// namespace is set if a kustomization overrides the document's own.
	namespace string
}

func (im *importer) load(source Source) error {
	t := &tree{importer: im, Source: source, parsed: map[string][]yamlfile.Document{}}
	documents, err := t.roots()
	if err != nil {
		return err
	}
	// Generators are read first, so that their manifests are not read again as loose ones.
	claimed := map[yamlfile.Position]bool{}
	for _, d := range documents {
		if kindOf(d.Object()) == generatorKind {
			if err := t.readGenerator(d, claimed); err != nil {
				return err
			}
		}
	}
	documents = slices.DeleteFunc(documents, func(d found) bool { return claimed[d.Position] || kindOf(d.Object()) == generatorKind })
	if err := im.readDocuments(documents); err != nil {
		return err
	}
	if source.Path != "." {
		return nil
	}
	return t.walk(".", func(name string, entry fs.DirEntry) error {
		if _, read := t.parsed[name]; !read && hidden(name) {
			im.note(NotConverted, t.origin(name), "it is hidden")
		} else if !read && !entry.IsDir() {
			im.note(NotConverted, t.origin(name), "it is not a YAML or JSON file, or its folder's kustomization does not list it")
		}
		return nil
	})
}

func (t *tree) origin(name string) origin {
	return origin{at: yamlfile.Position{File: path.Join(t.Name, name)}}
}

func hidden(name string) bool { return name != "." && strings.HasPrefix(path.Base(name), ".") }

func isManifest(name string) bool {
	return !hidden(name) && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// walk visits what is under a folder, but not what is under a hidden one.
func (t *tree) walk(dir string, visit func(name string, entry fs.DirEntry) error) error {
	count := 0
	return fs.WalkDir(t.FS, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return t.failed(name, err)
		}
		if count++; count > MaxFiles {
			return t.origin(dir).errorf("it holds more than %d files: import a smaller folder", MaxFiles)
		}
		if err := visit(name, entry); err != nil || !entry.IsDir() || !hidden(name) {
			return err
		}
		return fs.SkipDir
	})
}

func (t *tree) failed(name string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return t.origin(name).at.Errorf("%w", err)
}

// roots returns the documents that applying the source would apply.
func (t *tree) roots() ([]found, error) {
	if t.Reader != nil {
		documents, err := t.parse(t.Name, t.Reader)
		return within(documents, ".", ""), err
	}
	if t.Path != "." {
		return t.expand(t.Path, "", nil)
	}
	var files, kustomizations []string
	err := t.walk(".", func(name string, entry fs.DirEntry) error {
		switch base := path.Base(name); {
		case base == "Chart.yaml":
			return t.origin(name).errorf("this is a Helm chart: render it first: helm template DIR | kubectl gitops import -f -")
		case slices.Contains(kustomizationNames, base):
			kustomizations = append(kustomizations, name)
		case !entry.IsDir() && isManifest(name):
			files = append(files, name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// A kustomization decides which files under it count, and a base counts only through its overlays.
	reached := map[string]bool{}
	for _, name := range kustomizations {
		dir := path.Dir(name)
		files = slices.DeleteFunc(files, func(file string) bool { return dir == "." || strings.HasPrefix(file, dir+"/") })
		k, err := t.readKustomization(name)
		if err != nil {
			return nil, err
		}
		for _, reference := range k.references() {
			if target := path.Join(dir, reference); target != dir {
				reached[target] = true
			}
		}
	}
	var documents []found
	for _, name := range slices.Concat(kustomizations, files) {
		if reached[name] || reached[path.Dir(name)] {
			continue
		}
		more, err := t.expand(name, "", nil)
		if err != nil {
			return nil, err
		}
		documents = append(documents, more...)
	}
	return documents, nil
}

func within(documents []yamlfile.Document, dir, namespace string) []found {
	list := make([]found, len(documents))
	for i, d := range documents {
		list[i] = found{d, dir, namespace}
	}
	return list
}

// follow returns the documents of a path that a document in dir refers to.
func (t *tree) follow(o origin, dir, reference, namespace string, parents []string) ([]found, error) {
	name := path.Join(dir, reference)
	switch {
	case t.FS == nil:
		return nil, o.errorf("it refers to %q, which a stream does not have: import its folder", reference)
	case reference == "":
		return nil, o.errorf("a path is empty")
	case !fs.ValidPath(name) || path.IsAbs(reference) || strings.Contains(reference, ":"):
		return nil, o.errorf("%s is outside the folder: import a folder that holds both, or %s", reference, renderFirst)
	}
	if _, err := fs.Stat(t.FS, name); errors.Is(err, fs.ErrNotExist) {
		return nil, o.errorf("it refers to %s, which does not exist", reference)
	}
	return t.expand(name, namespace, parents)
}

// expand returns the documents of a file, a kustomization, or the files directly in a folder.
// The parents are the kustomizations that led to it.
func (t *tree) expand(name, namespace string, parents []string) ([]found, error) {
	if t.visits++; t.visits > MaxFiles {
		return nil, t.origin(name).errorf("the input refers to files more than %d times", MaxFiles)
	}
	info, err := fs.Stat(t.FS, name)
	if err != nil {
		return nil, t.failed(name, err)
	}
	var names []string
	switch {
	case slices.Contains(kustomizationNames, path.Base(name)):
		return t.kustomize(name, namespace, parents)
	case info.IsDir():
		entries, err := fs.ReadDir(t.FS, name)
		if err != nil {
			return nil, t.failed(name, err)
		}
		for _, entry := range entries {
			file := path.Join(name, entry.Name())
			if slices.Contains(kustomizationNames, entry.Name()) {
				return t.kustomize(file, namespace, parents)
			}
			if !entry.IsDir() && isManifest(file) {
				names = append(names, file)
			}
		}
	default:
		names = []string{name}
	}
	var list []found
	for _, file := range names {
		documents, err := t.read(file)
		if err != nil {
			return nil, err
		}
		list = append(list, within(documents, path.Dir(file), namespace)...)
	}
	return list, nil
}

type kustomization struct {
	header
	Namespace  string   `json:"namespace"`
	Resources  []string `json:"resources"`
	Bases      []string `json:"bases"`
	Generators []string `json:"generators"`
}

func (k *kustomization) references() []string {
	return slices.Concat(k.Resources, k.Bases, k.Generators)
}

func (t *tree) readKustomization(name string) (*kustomization, error) {
	documents, err := t.read(name)
	if err != nil {
		return nil, err
	}
	k := &kustomization{}
	for _, d := range documents {
		o := origin{at: d.Position}
		for _, field := range transformers {
			if len(nonEmptyPaths(d.Object()[field], field)) > 0 {
				return nil, o.errorf("the kustomization has %s, which only Kustomize can apply: %s", field, renderFirst)
			}
		}
		if err := t.decode(o, d.Value, k); err != nil {
			return nil, err
		}
	}
	return k, nil
}

func (t *tree) kustomize(name, namespace string, parents []string) ([]found, error) {
	if slices.Contains(parents, name) {
		return nil, t.origin(name).errorf("the kustomization includes itself")
	}
	k, err := t.readKustomization(name)
	if err != nil {
		return nil, err
	}
	var documents []found
	for _, reference := range k.references() {
		more, err := t.follow(t.origin(name), path.Dir(name), reference, cmp.Or(namespace, k.Namespace), append(parents, name))
		if err != nil {
			return nil, err
		}
		documents = append(documents, more...)
	}
	return documents, nil
}

func (t *tree) read(name string) ([]yamlfile.Document, error) {
	if documents, known := t.parsed[name]; known {
		return documents, nil
	}
	file, err := t.FS.Open(name)
	if err != nil {
		return nil, t.failed(name, err)
	}
	defer file.Close() //nolint:errcheck // It is only read.
	documents, err := t.parse(path.Join(t.Name, name), file)
	t.parsed[name] = documents
	return documents, err
}

// parse reads one file. The size limit applies to the total of all files.
func (t *tree) parse(name string, r io.Reader) ([]yamlfile.Document, error) {
	data, err := io.ReadAll(io.LimitReader(r, yamlfile.MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if t.size += len(data); t.size > yamlfile.MaxSize {
		return nil, fmt.Errorf("%s: %w", name, yamlfile.ErrTooLarge)
	}
	documents, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		t.note(NotConverted, origin{at: yamlfile.Position{File: name}}, "it has no documents")
	}
	for _, d := range documents {
		dropServerFields(d.Object())
		if field := helmTemplateIn(d.Value); field != "" {
			return nil, originOf(d).errorf("%s holds an unrendered Helm template: render the chart first: helm template DIR | kubectl gitops import -f -", field)
		}
	}
	return documents, nil
}
