package input

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

// Note is about a part of the input that gave no document.
type Note struct {
	Position yamlfile.Position
	Message  string
	// Lost means that the part would be applied, and could not be read.
	Lost bool
	// Texts has the part's files, as far as they are at hand, from which to tell how much it matters.
	Texts []string
}

func (r *reader) note(note Note) {
	if key := note.Position.String() + note.Message; !r.noted[key] {
		r.noted[key], r.Notes = true, append(r.Notes, note)
	}
}

// lose notes an error, at the line of the file that it begins with, if any. It may concern more files.
func (r *reader) lose(path string, err error, more ...string) {
	at, message := r.at(path), err.Error()
	if rest, found := strings.CutPrefix(message, at.File); found {
		_, _ = fmt.Sscanf(rest, ":%d:", &at.Line)
		message = strings.TrimPrefix(message, at.String()+": ")
	}
	r.note(Note{at, message, true, r.textsOf(append(more, path))})
}

// textsOf returns the text of files, and of all that they refer to.
func (r *reader) textsOf(paths []string) (texts []string) {
	for seen := map[string]bool{}; len(paths) > 0; paths = paths[1:] {
		if path := paths[0]; !seen[path] {
			text, _ := yamlfile.Text(r.open(path).data)
			seen[path], texts, paths = true, append(texts, string(text)), append(paths, r.references(path)...)
		}
	}
	return texts
}

// skip notes a file or folder that applying the input would not apply.
func (r *reader) skip(path string) {
	note := Note{Position: r.at(path), Message: "no kustomization that was rendered lists it"}
	switch info, err := os.Stat(path); {
	case strings.HasPrefix(filepath.Base(path), "."):
		note.Message = "it is hidden"
	case !hasExtension(path, ".yaml", ".yml", ".json"):
		note.Message = "it is not a YAML or JSON file"
	case err == nil && info.Mode().IsRegular() && r.skipped+info.Size() <= yamlfile.MaxSize:
		data, _ := os.ReadFile(path)
		note.Texts, r.skipped = []string{string(data)}, r.skipped+info.Size()
	}
	r.note(note)
}
