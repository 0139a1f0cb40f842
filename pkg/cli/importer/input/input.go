// Package input turns files, folders and streams into the plain documents that applying them would
// apply. It renders kustomizations and PolicyGenerators, and never fetches or runs anything.
package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

const (
	stdinName = "stdin"
	helmFirst = "render it first: helm template DIR | kubectl gitops import -f -"
)

// Input is what was read.
type Input struct {
	Documents []Document
	Notes     []Note
}

// Document is a rendered document, with its position in the user's own file.
type Document struct {
	yamlfile.Document
	// Unit is what is applied together: the folder of the root kustomization, or else that of the file.
	Unit string
	// Doubts say why it may not mean what it seems to. Each completes "the GitOpsPolicy is inform, since".
	Doubts []string
}

// Note is about a part of the input that gave no document, or a remark on one that did.
type Note struct {
	Position yamlfile.Position
	Message  string
	// Lost means that a part of the input could not be read, and is left out.
	Lost bool
}

// reader is the state of one [Read]. Its paths are absolute, with symbolic links resolved.
type reader struct {
	Input
	ledger
	// named are the paths that the user gave.
	named []namedPath
	// files holds each file that has been read.
	files map[string]*file
	// rendering holds the kustomizations that are being rendered.
	rendering map[string]bool
	noted     map[Note]bool
}

type namedPath struct{ path, spelling string }

// Read reads each name, which is a file, a folder, or "-" for stdin. A part that cannot be read is a
// lost [Note]. The error is for a missing name, a single file or stream that cannot be read, input
// past a limit, and ZTP input. While it renders a kustomization, it silences [os.Stderr] and package log.
func Read(names []string, stdin io.Reader) (*Input, error) {
	r := &reader{files: map[string]*file{}, rendering: map[string]bool{}, noted: map[Note]bool{}}
	var candidates, others []string
	for _, name := range names {
		found, rest, err := r.list(name, stdin, len(names) == 1)
		if err != nil {
			return nil, err
		}
		candidates, others = append(candidates, found...), append(others, rest...)
	}
	for _, path := range r.roots(candidates) {
		r.readRoot(path)
	}
	if r.fatal != nil {
		return nil, r.fatal
	}
	for _, path := range others {
		if r.files[path] == nil {
			r.note(r.at(path), "it is hidden, is not a YAML or JSON file, or no rendered kustomization lists it", false)
		}
	}
	return &r.Input, nil
}

// list returns the files of a name that may be applied, and its other files.
func (r *reader) list(name string, stdin io.Reader, alone bool) (candidates, others []string, err error) {
	path := stdinName
	if name != "-" {
		info, err := os.Stat(name)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", name, withoutPath(err))
		}
		path = resolve(name)
		r.named = append(r.named, namedPath{path, name})
		if info.IsDir() {
			return r.walk(path)
		}
		// A file that the user names may be a pipe.
		stream, err := os.Open(name)
		if err != nil {
			return nil, nil, err
		}
		defer stream.Close() //nolint:errcheck // It is only read.
		stdin = stream
	}
	if r.files[path] == nil {
		r.files[path] = r.consume(path, stdin)
	}
	if _, err := r.parse(path); err != nil && alone {
		return nil, nil, err
	}
	return []string{path}, nil, nil
}

func (r *reader) walk(root string) (candidates, others []string, err error) {
	// A kustomization decides which files under it count.
	governed := map[string]bool{}
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if r.entries++; r.entries > MaxFiles {
			return r.at(root).Errorf("it holds more than %d files: import a smaller folder", MaxFiles)
		}
		switch {
		case err != nil:
			r.lose(path, withoutPath(err))
		case path != root && strings.HasPrefix(entry.Name(), "."):
			if others = append(others, path); entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			kustomized := kustomizationIn(path) != ""
			governed[path] = kustomized || governed[filepath.Dir(path)]
			if chart := filepath.Join(path, "Chart.yaml"); isFile(chart) && !kustomized {
				err := r.at(chart).Errorf("this is a Helm chart: %s", helmFirst)
				if path == root {
					return err
				}
				r.lose(chart, err)
				return fs.SkipDir
			}
		case isKustomization(path), !governed[filepath.Dir(path)] && hasExtension(path, ".yaml", ".yml", ".json"):
			candidates = append(candidates, resolve(path))
		default:
			others = append(others, resolve(path))
		}
		return nil
	})
	return candidates, others, err
}

// roots returns the candidates that nothing refers to, so that a base counts only through its overlays
// and a manifest only through its generator, even if those cannot be rendered.
func (r *reader) roots(candidates []string) []string {
	edges, referred := map[string][]string{}, map[string]bool{}
	var visit func(path string, seen map[string]bool)
	visit = func(path string, seen map[string]bool) {
		if seen[path] {
			return
		}
		seen[path] = true
		if _, known := edges[path]; !known {
			edges[path] = r.references(path)
		}
		for _, target := range edges[path] {
			referred[target] = true
			visit(target, seen)
		}
	}
	all, covered := map[string]bool{}, map[string]bool{}
	for _, path := range candidates {
		visit(path, all)
	}
	var roots []string
	for _, path := range candidates {
		if !covered[path] && !referred[path] {
			roots = append(roots, path)
			visit(path, covered)
		}
	}
	// What is left is in a cycle, or is a base of one. Rendering a member of the cycle reports it.
	for _, path := range candidates {
		if covered[path] {
			continue
		}
		below := map[string]bool{}
		for _, target := range edges[path] {
			visit(target, below)
		}
		if below[path] {
			roots = append(roots, path)
			visit(path, covered)
		}
	}
	return roots
}

// references returns the files that a kustomization or the generators in a file name. An error is
// left for the rendering to report.
func (r *reader) references(path string) []string {
	documents, _ := r.parse(path)
	dir := filepath.Dir(path)
	var names []string
	for _, d := range documents {
		if !isKustomization(path) {
			continue
		}
		names = append(names, textsUnder(d.Value, "resources", "bases", "components", "generators", "transformers", "validators")...)
		for _, entry := range textsUnder(d.Value, "generators") {
			configs, _ := yamlfile.Parse("", []byte(entry))
			if target := join(dir, entry); isFile(target) {
				configs, _ = r.parse(target)
			}
			documents = slices.Concat(documents, configs)
		}
	}
	for _, d := range documents {
		if isGenerator(d) && path != stdinName {
			names = append(names, textsUnder(d.Value, "path", "placementPath", "placementRulePath")...)
		}
	}
	var targets []string
	for _, name := range names {
		targets = append(targets, filesAt(join(dir, name))...)
	}
	return targets
}

func (r *reader) readRoot(path string) {
	dir, unit := filepath.Dir(path), filepath.Dir(r.at(path).File)
	if path == stdinName {
		dir, unit = "", stdinName
	}
	if parsed, _ := r.parse(path); isKustomization(path) && len(parsed) == 1 && parsed[0].GroupVersionKind().Kind == "Component" {
		r.note(r.at(path), "no kustomization uses this component", false)
		return
	}
	doubts := r.unreadReferrers(path)
	documents, err := r.load(path)
	switch {
	case err != nil:
		r.lose(path, err)
	case len(documents) == 0:
		r.note(r.at(path), "it has no documents", false)
	}
	for _, d := range documents {
		expanded := []Document{d}
		if isGenerator(d.Document) {
			expanded = r.generate(d, dir)
		}
		for _, d := range expanded {
			d.Unit, d.Doubts = unit, distinct(d.Doubts, doubts)
			r.Documents = append(r.Documents, d)
		}
	}
}

// unreadReferrers returns a doubt for each kustomization or generator that has a syntax error and
// mentions a file or its folder, which then may not be meant to apply as it stands.
func (r *reader) unreadReferrers(path string) (doubts []string) {
	for other, f := range r.files {
		if f.parseErr == nil || other == path || !isKustomization(other) && !bytes.Contains(f.data, []byte("PolicyGenerator")) {
			continue
		}
		if bytes.Contains(f.data, []byte(filepath.Base(path))) || bytes.Contains(f.data, []byte(filepath.Base(filepath.Dir(path)))) {
			doubts = append(doubts, fmt.Sprintf("%s cannot be read, and may change %s", r.at(other), r.at(path)))
		}
	}
	return doubts
}

// load returns the documents of a file, or what it renders if it is a kustomization.
func (r *reader) load(path string) ([]Document, error) {
	if isKustomization(path) {
		return r.render(filepath.Dir(path), nil)
	}
	return r.use(path)
}

func (r *reader) note(at yamlfile.Position, message string, lost bool) {
	if note := (Note{at, message, lost}); !r.noted[note] {
		r.noted[note], r.Notes = true, append(r.Notes, note)
	}
}

// lose notes an error, at the line of the file that it begins with, if any.
func (r *reader) lose(path string, err error) {
	at, message := r.at(path), err.Error()
	if rest, found := strings.CutPrefix(message, at.File); found {
		_, _ = fmt.Sscanf(rest, ":%d:", &at.Line)
		message = strings.TrimPrefix(message, at.String()+": ")
	}
	r.note(at, message, true)
}

// at spells a path as the user would: from the name that holds it, or else from the first name.
func (r *reader) at(path string) yamlfile.Position {
	var outside string
	for _, name := range r.named {
		if relative, err := filepath.Rel(name.path, path); err == nil && filepath.IsLocal(relative) {
			return yamlfile.Position{File: filepath.Join(name.spelling, relative)}
		} else if err == nil {
			outside = cmp.Or(outside, filepath.Join(name.spelling, relative))
		}
	}
	return yamlfile.Position{File: cmp.Or(outside, path)}
}

func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
