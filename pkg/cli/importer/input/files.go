package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

// MaxFiles limits the files and folders of the input, and how often it may refer to them.
const MaxFiles = 5000

var helmAction = regexp.MustCompile(`\{\{(?:[^}]*[ (hmB])?\.(?:Values|Release|Chart)\.|\{\{-? *include "`)

type object = map[string]any

// ledger holds the totals that have a limit.
type ledger struct {
	entries, uses int
	// The bytes of the files, of what was parsed, of each use of it, and of what Kustomize made of it.
	read, parsed, used, rendered int
	// fatal ends the whole reading.
	fatal error
}

func (l *ledger) spend(total *int, size int, at yamlfile.Position) error {
	if *total += size; *total > yamlfile.MaxSize && total == &l.read {
		l.fatal = cmp.Or(l.fatal, at.Errorf("%w", yamlfile.ErrTooLarge))
	} else if *total > yamlfile.MaxSize {
		l.fatal = cmp.Or(l.fatal, at.Errorf("%w once its aliases and references are expanded", yamlfile.ErrTooLarge))
	}
	return l.fatal
}

func (l *ledger) countUse(at yamlfile.Position) error {
	if l.uses++; l.uses > MaxFiles {
		l.fatal = cmp.Or(l.fatal, at.Errorf("the input refers to files more than %d times: import a smaller folder", MaxFiles))
	}
	return l.fatal
}

type file struct {
	data []byte
	err  error
	// These are set once it has been parsed.
	parsed    bool
	documents []yamlfile.Document
	parseErr  error
}

func (r *reader) consume(path string, stream io.Reader) *file {
	data, err := io.ReadAll(io.LimitReader(stream, yamlfile.MaxSize+1))
	if err != nil {
		return &file{err: r.at(path).Errorf("%w", withoutPath(err))}
	}
	return &file{data: data, err: r.spend(&r.read, len(data), r.at(path))}
}

// open reads a file once.
func (r *reader) open(path string) *file {
	switch {
	case r.fatal != nil:
		return &file{err: r.fatal}
	case r.files[path] != nil:
		return r.files[path]
	case !isFile(path):
		return &file{err: r.at(path).Errorf("it does not exist, or is not a regular file")}
	case len(r.files) >= MaxFiles:
		r.fatal = r.at(path).Errorf("the input has more than %d files: import a smaller folder", MaxFiles)
		return &file{err: r.fatal}
	}
	stream, err := os.Open(path)
	if err != nil {
		return &file{err: r.at(path).Errorf("%w", withoutPath(err))}
	}
	defer stream.Close() //nolint:errcheck // It is only read.
	r.files[path] = r.consume(path, stream)
	return r.files[path]
}

// parse returns the documents of a file, which the caller must not change.
func (r *reader) parse(path string) ([]yamlfile.Document, error) {
	f := r.open(path)
	if f.err == nil && !f.parsed {
		f.parsed = true
		f.documents, f.parseErr = r.parseText(r.at(path).File, f.data)
	}
	return f.documents, cmp.Or(f.err, f.parseErr)
}

func (r *reader) parseText(name string, data []byte) ([]yamlfile.Document, error) {
	documents, err := yamlfile.Parse(name, data)
	for _, d := range documents {
		if kind := d.GroupVersionKind(); kind.Group == "ran.openshift.io" && (kind.Kind == "PolicyGenTemplate" || kind.Kind == "SiteConfig") {
			r.fatal = cmp.Or(r.fatal, d.Errorf("a %s is ZTP input, which only its own generator can render: "+
				"import the generated Policies, with their placements and bindings, from the hub", kind.Kind))
		}
		if err := r.spend(&r.parsed, d.Size, d.Position); err != nil {
			return nil, err
		}
		if hasHelmTemplate(d.Value) {
			return nil, d.Errorf("it holds an unrendered Helm template: %s", helmFirst)
		}
	}
	return documents, err
}

// use returns a copy of the documents of a file, and counts them against the limits.
func (r *reader) use(path string) ([]Document, error) {
	parsed, err := r.parse(path)
	if err := cmp.Or(r.countUse(r.at(path)), err); err != nil {
		return nil, err
	}
	var documents []Document
	for _, d := range parsed {
		if err := r.spend(&r.used, d.Size, d.Position); err != nil {
			return nil, err
		}
		copied := Document{Document: d}
		copied.Value = nil
		if err := recode(d.Value, &copied.Value); err != nil {
			return nil, d.Errorf("%w", err)
		}
		for _, repeat := range d.Repeats {
			if repeat.Differs && copied.Doubts == nil {
				copied.Doubts = append(copied.Doubts, fmt.Sprintf("at %s %s, and only the last one counts", repeat.Position, repeat))
			}
		}
		documents = append(documents, copied)
	}
	return documents, nil
}

func hasHelmTemplate(value any) bool {
	switch value := value.(type) {
	case string:
		return helmAction.MatchString(value)
	case []any:
		return slices.ContainsFunc(value, hasHelmTemplate)
	case object:
		for key, field := range value {
			// Argo CD renders the Helm values inside an Application.
			if key != "helm" && (hasHelmTemplate(key) || hasHelmTemplate(field)) {
				return true
			}
		}
	}
	return false
}

// textsUnder returns the strings, and lists of strings, that one of the keys holds at any depth outside
// labels and annotations. With no keys, it returns those of the value itself. As in JSON, case is ignored.
func textsUnder(value any, keys ...string) (texts []string) {
	switch value := value.(type) {
	case string:
		if len(keys) == 0 {
			return []string{value}
		}
	case []any:
		for _, element := range value {
			texts = append(texts, textsUnder(element, keys...)...)
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if slices.ContainsFunc(keys, func(k string) bool { return strings.EqualFold(k, key) }) {
				texts = append(texts, textsUnder(value[key])...)
			}
			if len(keys) > 0 && !slices.Contains([]string{"labels", "annotations", "commonLabels", "commonAnnotations"}, key) {
				texts = append(texts, textsUnder(value[key], keys...)...)
			}
		}
	}
	return texts
}

func textAt(o object, path ...string) string {
	text, _, _ := unstructured.NestedString(o, path...)
	return text
}

// recode copies through JSON, and keeps the spelling of numbers.
func recode(from, into any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// resolve returns the one name of a path, as far as it exists. A link to a kustomization stays one,
// since its name and its folder give it its meaning.
func resolve(path string) string {
	if isKustomization(path) {
		return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func join(dir, name string) string {
	if filepath.IsAbs(name) {
		return resolve(name)
	}
	return resolve(filepath.Join(dir, name))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

func kustomizationIn(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if path := filepath.Join(dir, name); isFile(path) {
			return path
		}
	}
	return ""
}

// filesAt returns what a path stands for: a file, a folder's kustomization, or else its YAML files.
func filesAt(path string) (files []string) {
	if isFile(path) {
		return []string{path}
	}
	if kustomization := kustomizationIn(path); kustomization != "" {
		return []string{kustomization}
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if !entry.IsDir() && hasExtension(entry.Name(), ".yaml", ".yml") {
			files = append(files, join(path, entry.Name()))
		}
	}
	return files
}
