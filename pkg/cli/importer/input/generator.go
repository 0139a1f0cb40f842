package input

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

const (
	policyGroup = "policy.open-cluster-management.io"
	policyV1    = policyGroup + "/v1"
	rawField    = "object-templates-raw"
)

func isGenerator(d yamlfile.Document) bool {
	kind := d.GroupVersionKind()
	return kind.Group == policyGroup && kind.Kind == "PolicyGenerator"
}

// generation is the state of expanding one PolicyGenerator.
type generation struct {
	generatorConfig
	r      *reader
	source Document
	// dir is the folder that its paths start from. It is empty for a stream.
	dir string
	// out begins with one Policy for each of Policies.
	out []Document
}

// generate returns what the PolicyGenerator plug-in prints. A failure is a lost note.
func (r *reader) generate(source Document, dir string) []Document {
	g := &generation{r: r, source: source, dir: dir}
	if err := g.run(); err != nil {
		r.note(source.Position, fmt.Sprintf("the PolicyGenerator cannot be rendered: %v", err), true)
		return nil
	}
	return g.out
}

func (g *generation) run() error {
	encoded, err := json.Marshal(g.source.Value)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(encoded, &generatorConfig{})
	if err := cmp.Or(err, recode(g.source.Value, &g.generatorConfig)); err != nil {
		return err
	}
	if g.Defaults.Namespace == "" || len(g.Policies) == 0 {
		return errors.New("it needs policyDefaults.namespace and policies")
	}
	g.applyDefaults()
	for i, p := range g.Policies {
		if p.Name == "" || slices.ContainsFunc(g.Policies[:i], func(q policyConfig) bool { return q.Name == p.Name }) {
			return fmt.Errorf("policies[%d] needs a name of its own", i)
		}
		if err := g.policy(p); err != nil {
			return fmt.Errorf("policy %s: %w", p.Name, err)
		}
	}
	for _, field := range unknown {
		g.doubt(fmt.Sprintf("the PolicyGenerator at %s has an %v", g.source.Position, field), nil)
	}
	return g.place()
}

// doubt adds a doubt to the named Policies, or to all for nil.
func (g *generation) doubt(doubt string, names []string) {
	for i, p := range g.Policies {
		if names == nil || slices.Contains(names, p.Name) {
			g.out[i].Doubts = distinct(g.out[i].Doubts, []string{doubt})
		}
	}
}

// emit adds an object in the generator's namespace.
func (g *generation) emit(apiVersion, kind, name string, fields object) error {
	metadata, _ := fields["metadata"].(object)
	fields["apiVersion"], fields["kind"] = apiVersion, kind
	fields["metadata"] = with(object{"name": name, "namespace": g.Defaults.Namespace}, metadata)
	d := Document{Document: yamlfile.Document{Position: g.source.Position}, Doubts: g.source.Doubts}
	if err := recode(fields, &d.Value); err != nil {
		return err
	}
	g.out = append(g.out, d)
	return g.r.fatal
}

// with adds the optional fields that are set.
func with(o, optional object) object {
	for key, value := range optional {
		if v := reflect.ValueOf(value); v.IsValid() && !v.IsZero() && (v.Kind() != reflect.Slice && v.Kind() != reflect.Map || v.Len() > 0) {
			o[key] = value
		}
	}
	return o
}

func (g *generation) policy(p policyConfig) error {
	templates, sources, err := g.templates(p)
	if err != nil {
		return err
	}
	var actions []string
	for i, template := range templates {
		definition, _ := template["objectDefinition"].(object)
		if action := textAt(definition, "spec", "remediationAction"); action != "" {
			actions = append(actions, action)
		}
		if on(p.OrderManifests) && i+1 < len(templates) {
			templates[i+1]["extraDependencies"] = []dependency{{APIVersion: textAt(definition, "apiVersion"), Kind: textAt(definition, "kind"),
				Name: textAt(definition, "metadata", "name"), Compliance: "Compliant"}}
		}
	}
	spec := with(object{"disabled": on(p.Disabled), "policy-templates": templates},
		object{"dependencies": g.dependencies(p.Dependencies), "hubTemplateOptions": p.HubTemplateOptions})
	// The Policy's action overrides those of its templates, so it has one only if they all agree.
	if actions = distinct(actions); len(actions) == 1 {
		if spec["remediationAction"] = actions[0]; strings.EqualFold(actions[0], "informOnly") {
			spec["remediationAction"] = "inform"
		}
	}
	if !on(p.CopyMetadata) {
		spec["copyPolicyMetadata"] = false
	}
	annotations := object{}
	maps.Copy(annotations, p.Annotations)
	for key, values := range map[string][]string{"standards": p.Standards, "categories": p.Categories, "controls": p.Controls, "description": {p.Description}} {
		annotations[policyGroup+"/"+key] = strings.Join(values, ",")
	}
	if err := g.emit(policyV1, "Policy", p.Name, object{"metadata": object{"annotations": annotations, "labels": p.Labels}, "spec": spec}); err != nil {
		return err
	}
	policy := &g.out[len(g.out)-1]
	for _, source := range sources {
		policy.Doubts = distinct(policy.Doubts, source.Doubts)
	}
	if len(sources) == 1 {
		policy.Position = sources[0].Position
	}
	return nil
}

func (g *generation) dependencies(written []dependency) []dependency {
	list := slices.Clone(written)
	for i := range list {
		if inherit(&list[i], dependency{APIVersion: policyV1, Kind: "Policy", Compliance: "Compliant"}); list[i].Kind == "Policy" {
			list[i].Namespace = cmp.Or(list[i].Namespace, g.Defaults.Namespace)
		}
	}
	return list
}

// templates returns the policy-templates of a policy, and the manifests in them.
func (g *generation) templates(p policyConfig) (templates []object, sources []Document, err error) {
	add := func(definition object, o templateOptions) {
		templates = append(templates, with(object{"objectDefinition": definition},
			object{"ignorePending": on(o.IgnorePending), "extraDependencies": g.dependencies(o.ExtraDependencies)}))
	}
	counts := map[string]int{}
	wrap := func(name string, o templateOptions, field string, content any) {
		name = cmp.Or(name, p.Name)
		if counts[name]++; counts[name] > 1 {
			name += strconv.Itoa(counts[name])
		}
		add(object{"apiVersion": policyV1, "kind": "ConfigurationPolicy",
			"metadata": with(object{"name": name}, object{"annotations": p.TemplateAnnotations}),
			"spec":     with(o.spec(), object{field: content})}, o)
	}
	var consolidated []object
	var consolidatedName string
	for _, m := range p.Manifests {
		if on(p.Consolidate) && (!reflect.DeepEqual(m.spec(), p.spec()) || !slices.Equal(m.ExtraDependencies, p.ExtraDependencies)) {
			return nil, nil, fmt.Errorf("the manifest %s has options of its own, which needs consolidateManifests: false", m.Path)
		}
		documents, err := g.manifests(m)
		if err != nil {
			return nil, nil, err
		}
		sources = append(sources, documents...)
		for _, d := range documents {
			o, kind := d.Object(), d.GroupVersionKind()
			if kind.Group == "constraints.gatekeeper.sh" && m.GatekeeperAction != "" {
				if err := unstructured.SetNestedField(o, m.GatekeeperAction, "spec", "enforcementAction"); err != nil {
					return nil, nil, d.Errorf("%w", err)
				}
			}
			entry := with(object{"complianceType": m.ComplianceType, "objectDefinition": o}, object{"objectSelector": m.ObjectSelector,
				"metadataComplianceType": m.MetadataComplianceType, "recordDiff": m.RecordDiff, "recreateOption": m.RecreateOption})
			switch {
			case textAt(o, rawField) != "":
				wrap(m.Name, m.templateOptions, rawField, o[rawField])
			case kind.Kind == "" || kind.Version == "":
				return nil, nil, d.Errorf("a manifest needs an apiVersion and a kind")
			case kind.Group == policyGroup && kind.Kind == "Policy":
				return nil, nil, d.Errorf("a Policy cannot be a manifest: import it by itself")
			case kind.Group == policyGroup && strings.HasSuffix(kind.Kind, "Policy"):
				unstructured.RemoveNestedField(o, "metadata", "namespace")
				add(o, m.templateOptions)
			case !on(p.InformGatekeeper) && (kind.Group == "constraints.gatekeeper.sh" || kind.Group == "templates.gatekeeper.sh"):
				add(o, templateOptions{})
			case on(p.Consolidate):
				consolidated, consolidatedName = append(consolidated, entry), cmp.Or(consolidatedName, m.Name)
			default:
				wrap(m.Name, m.templateOptions, "object-templates", []object{entry})
			}
		}
	}
	if len(consolidated) > 0 {
		wrap(consolidatedName, p.templateOptions, "object-templates", consolidated)
	}
	if len(templates) == 0 {
		return nil, nil, errors.New("it needs a manifest that is not empty")
	}
	return templates, sources, nil
}

// spec returns the options that belong to a whole ConfigurationPolicy.
func (o *templateOptions) spec() object {
	return with(object{}, object{"remediationAction": o.RemediationAction, "severity": o.Severity, "pruneObjectBehavior": o.Prune,
		"namespaceSelector": o.NamespaceSelector, "evaluationInterval": o.EvaluationInterval, "customMessage": o.CustomMessage})
}

// locate returns a path of the generator, which the plug-in requires to be under its folder.
func (g *generation) locate(name string) (string, error) {
	if g.dir == "" {
		return "", fmt.Errorf("it refers to %q, which a stream does not have: import its folder", name)
	}
	path := join(g.dir, name)
	if relative, err := filepath.Rel(g.dir, path); err != nil || relative == "." || !filepath.IsLocal(relative) || remote.MatchString(name) {
		return "", fmt.Errorf("the path %q must name a file or folder under %s", name, g.r.at(g.dir))
	}
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("it refers to %s: %w", name, withoutPath(err))
	}
	return path, nil
}

func (g *generation) read(name string) (documents []Document, err error) {
	path, err := g.locate(name)
	if err != nil {
		return nil, err
	}
	for _, file := range filesAt(path) {
		more, err := g.r.load(file)
		if err != nil {
			return nil, err
		}
		documents = append(documents, more...)
	}
	return documents, nil
}

// manifests reads a manifest, and has Kustomize apply its patches.
func (g *generation) manifests(m manifestConfig) ([]Document, error) {
	documents, err := g.read(m.Path)
	if err != nil || len(m.Patches) == 0 {
		return documents, err
	}
	if len(documents) == 1 && documents[0].Object() != nil {
		// The patches of a single object need not name it, and the only patch of a file may rename it.
		renames := len(m.Patches) == 1 && isFile(join(g.dir, m.Path))
		for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
			for _, patch := range m.Patches {
				if written, own := textAt(patch, path...), textAt(documents[0].Object(), path...); written == "" && own != "" && patch != nil {
					err = cmp.Or(err, unstructured.SetNestedField(patch, own, path...))
				} else if written != "" && renames && len(path) > 1 {
					err = cmp.Or(err, unstructured.SetNestedField(documents[0].Object(), written, path...))
				}
			}
		}
	}
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(g.dir, ".generated")
	return g.r.render(dir, func(b *build) error {
		resources, err := b.encodeResources(documents)
		if err != nil {
			return err
		}
		k := types.Kustomization{Resources: []string{b.add(dir, resources)}}
		for _, patch := range m.Patches {
			data, err := json.Marshal(patch)
			if err != nil {
				return err
			}
			k.Patches = append(k.Patches, types.Patch{Path: b.add(dir, data)})
		}
		if m.OpenAPI.Path != "" {
			path, err := g.locate(m.OpenAPI.Path)
			if err != nil {
				return err
			}
			schema, err := b.handOut(path)
			if err != nil {
				return err
			}
			k.OpenAPI = map[string]string{"path": b.add(dir, schema)}
		}
		b.virtual[filepath.Join(dir, "kustomization.yaml")], err = json.Marshal(k)
		return err
	})
}
