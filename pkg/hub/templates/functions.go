package templates

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"k8s.io/apimachinery/pkg/util/sets"
)

var sprigFunctions = sprig.GenericFuncMap()

// linear has the functions whose time and result are in proportion to their arguments. A template may
// call these and those in costs, so a function that a new Sprig adds stays unavailable until it is listed.
var linear = sets.New(strings.Fields(`
	and or not eq ne lt le gt ge len index print println html js urlquery

	fromConfigMap copyConfigMapData lookup fromClusterClaim lookupClusterClaim base64enc base64dec autoindent toInt toBool toLiteral
	toJSON mustToJSON toRawJSON mustToRawJSON

	hello fail duration urlParse urlJoin regexQuoteMeta
	abbrev abbrevboth trunc trim upper lower title untitle substr trimSuffix trimPrefix nospace initials wrap
	hasPrefix hasSuffix quote squote cat plural toString toStrings
	sha1sum sha256sum sha512sum adler32sum b64enc b64dec b32enc b32dec
	atoi int int64 float64 toDecimal add1 add sub div mod mul biggest max min maxf minf ceil floor round
	default empty coalesce all any compact mustCompact ternary
	toJson toPrettyJson toRawJson mustToJson mustToPrettyJson mustToRawJson
	typeOf typeIs typeIsLike kindOf kindIs deepEqual
	base dir clean ext isAbs osBase osClean osDir osExt osIsAbs
	dict get set unset hasKey keys values pick omit dig
	tuple list append push mustAppend mustPush prepend mustPrepend first mustFirst rest mustRest last mustLast
	initial mustInitial reverse mustReverse slice mustSlice concat chunk mustChunk`)...)

var (
	// hubReaders read a ConfigMap, or any part of the ManagedCluster.
	hubReaders = []string{"fromConfigMap", "_fromConfigMapOrZero", "copyConfigMapData", "lookup"}
	// mapWriters change a map in place.
	mapWriters = []string{"set", "unset", "merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite"}
)

// refusals has the functions that a template may not name, by the reason.
var refusals = map[string]string{
	"a resolved spec is readable on the hub, so templates handle no secrets": `fromSecret copySecretData protect
		derivePassword decryptAES buildCustomCert`,
	"it depends on the clock or the hub's time zone, so the spec would keep changing": `now ago date dateInZone date_in_zone
		dateModify date_modify mustDateModify must_date_modify htmlDate htmlDateInZone toDate mustToDate unixEpoch durationRound`,
	"it is random, so the spec would keep changing": `randAlpha randAlphaNum randAscii randNumeric randBytes randInt shuffle
		uuidv4 bcrypt htpasswd encryptAES genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey
		genSignedCert genSignedCertWithKey`,
	onlyInputs: `env expandenv getHostByName getNodesWithExactRoles hasNodesWithExactRoles`,
}

// refused has the reason for each function in refusals.
var refused = func() map[string]string {
	reasons := map[string]string{}
	for reason, names := range refusals {
		for name := range strings.FieldsSeq(names) {
			reasons[name] = reason
		}
	}
	return reasons
}()

// byName turns a map whose keys are lists of names into one with a key for each name.
func byName[T any](lists map[string]T) map[string]T {
	values := map[string]T{}
	for names, value := range lists {
		for name := range strings.FieldsSeq(names) {
			values[name] = value
		}
	}
	return values
}

func checkFunction(name string) error {
	if reason, ok := refused[name]; ok {
		return fmt.Errorf("%s is not available: %s", name, reason)
	}
	if !linear.Has(name) && costs[name] == nil {
		return fmt.Errorf("there is no function %q", name)
	}
	return nil
}

// functions returns the named functions, bound to the run. It leaves out those that text/template has built in.
func (r *run) functions(names sets.Set[string]) template.FuncMap {
	bound := byName(map[string]any{
		"_begin": r.begin, "_print": r.print, "_printTyped": r.printTyped, "_meter": r.meter, "_require": r.require,
		"fromConfigMap": r.fromConfigMap, "_fromConfigMapOrZero": r.fromConfigMapOrZero,
		"copyConfigMapData": r.copyConfigMapData, "lookup": r.lookup, "_label": r.label,
		"fromClusterClaim": r.fromClusterClaim, "lookupClusterClaim _fromClusterClaimOrZero": r.lookupClusterClaim,
		"fromYaml fromYAML":                           r.cache.parser("fromYaml", fromYAML),
		"fromJson fromJSON mustFromJson mustFromJSON": r.cache.parser("fromJson", fromJSON),
	})
	functions := template.FuncMap{}
	for name := range names {
		for _, source := range []map[string]any{sprigFunctions, ownFunctions, bound} {
			if function, ok := source[name]; ok {
				functions[name] = function
			}
		}
		if pay := costs[name]; pay != nil {
			functions[name] = r.withCost(name, functions[name], pay)
		}
	}
	return functions
}

// ownFunctions are those that ACM adds to Sprig's, and replacements for those that hide bad input or
// give no stable result.
var ownFunctions = byName(map[string]any{
	"toInt atoi int":                    toInt,
	"int64":                             func(v any) (int64, error) { n, err := toInt(v); return int64(n), err },
	"toBool":                            toBool,
	"_toIntOrZero":                      orZero(toInt),
	"_toBoolOrZero":                     orZero(toBool),
	"toLiteral":                         toLiteral,
	"base64enc":                         sprigFunctions["b64enc"],
	"base64dec b64dec":                  base64Decode,
	"toJSON":                            sprigFunctions["toJson"],
	"mustToJSON":                        sprigFunctions["mustToJson"],
	"toRawJSON":                         sprigFunctions["toRawJson"],
	"mustToRawJSON":                     sprigFunctions["mustToRawJson"],
	"toYaml toYAML":                     toYAML,
	"keys":                              sortedKeys,
	"values":                            sortedValues,
	"indent":                            indent,
	"merge mustMerge":                   merger("mustMerge"),
	"mergeOverwrite mustMergeOverwrite": merger("mustMergeOverwrite"),
	// It is built in, and is here so that it can be given a cost.
	"printf": fmt.Sprintf,
	// ACM needs it to keep a multi-line value inside its YAML block. Here no value can leave its place.
	"autoindent": func(text string) string { return text },
})

// toLiteral only checks the text. It is parsed once the whole value has been printed.
func toLiteral(text string) (string, error) {
	if strings.Contains(text, "\n") {
		return "", errors.New("toLiteral takes a single line")
	}
	return text, nil
}

// indent, as in ACM and unlike Sprig's, leaves the first line where the template put it.
func indent(spaces int, text string) string {
	return strings.TrimSpace(strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", spaces)))
}

func fromJSON(text string) (any, error) {
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, err
	}
	// A value that is too large to use must not stay in the cache.
	if _, err := sizeOf(value); err != nil {
		return nil, err
	}
	return value, nil
}

func toInt(value any) (int, error) {
	text := fmt.Sprint(value)
	if f, ok := value.(float64); ok && f == math.Trunc(f) {
		text = strconv.FormatFloat(f, 'f', 0, 64)
	}
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		return 0, fmt.Errorf("%.64q is not an integer", text)
	}
	return n, nil
}

func toBool(value any) (bool, error) {
	text := fmt.Sprint(value)
	b, err := strconv.ParseBool(strings.TrimSpace(text))
	if err != nil {
		return false, fmt.Errorf("%.64q is neither true nor false", text)
	}
	return b, nil
}

// orZero lets a missing value through to the default that follows.
func orZero[T any](convert func(any) (T, error)) func(any) (T, error) {
	return func(value any) (zero T, err error) {
		if value == nil || value == "" {
			return zero, nil
		}
		return convert(value)
	}
}

func base64Decode(text string) (string, error) {
	decoded, err := base64.StdEncoding.DecodeString(text)
	return string(decoded), err
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}

// merger merges copies of the sources, since merging a map into itself would overflow the stack.
func merger(name string) func(map[string]any, ...map[string]any) (any, error) {
	merge, _ := sprigFunctions[name].(func(map[string]any, ...map[string]any) (any, error))
	deepCopy, _ := sprigFunctions["mustDeepCopy"].(func(any) (any, error))
	return func(into map[string]any, sources ...map[string]any) (any, error) {
		copied, err := deepCopy(sources)
		if err != nil {
			return nil, err
		}
		sources, _ = copied.([]map[string]any)
		return merge(into, sources...)
	}
}
