package templates

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	acm "github.com/stolostron/go-template-utils/v7/pkg/templates"
	"k8s.io/apimachinery/pkg/util/sets"
)

var sprigFunctions = sprig.GenericFuncMap()

// known has Sprig's functions, Go's and those that ACM adds.
var known = sets.New(acm.AvailableSprigFunctions()...).
	Insert(strings.Fields(`and or not eq ne lt le gt ge len index slice print printf println html js urlquery`)...).
	Insert(strings.Fields(`fromConfigMap copyConfigMapData lookup base64enc base64dec autoindent toInt toBool toLiteral
		fromJSON mustFromJSON toJSON mustToJSON toRawJSON mustToRawJSON fromYAML fromYaml toYAML toYaml`)...)

// refusals has the functions that a template may not name, by the reason.
var refusals = map[string]string{
	"a resolved spec is readable on the hub, so templates handle no secrets": `fromSecret copySecretData protect
		derivePassword decryptAES buildCustomCert`,
	"it depends on the clock or the hub's time zone, so the spec would keep changing": `now ago date dateInZone date_in_zone
		dateModify date_modify mustDateModify must_date_modify htmlDate htmlDateInZone toDate mustToDate unixEpoch durationRound`,
	"it is random, so the spec would keep changing": `randAlpha randAlphaNum randAscii randNumeric randBytes randInt shuffle
		uuidv4 bcrypt htpasswd encryptAES genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey
		genSignedCert genSignedCertWithKey`,
	onlyInputs: `env expandenv getHostByName fromClusterClaim lookupClusterClaim getNodesWithExactRoles hasNodesWithExactRoles`,
}

var refused = func() map[string]string {
	reasons := map[string]string{}
	for reason, names := range refusals {
		for name := range strings.FieldsSeq(names) {
			reasons[name] = reason
		}
	}
	return reasons
}()

func checkFunction(name string) error {
	if reason, ok := refused[name]; ok {
		return fmt.Errorf("%s is not available: %s", name, reason)
	}
	if !known.Has(name) {
		return fmt.Errorf("there is no function %q", name)
	}
	return nil
}

// strictFunctions replace those that hide bad input, or that give no stable result.
var strictFunctions = template.FuncMap{
	"toInt": toInt, "atoi": toInt, "int": toInt,
	"int64":         func(v any) (int64, error) { n, err := toInt(v); return int64(n), err },
	"toBool":        toBool,
	"_toIntOrZero":  orZero(toInt),
	"_toBoolOrZero": orZero(toBool),
	"base64dec":     base64Decode, "b64dec": base64Decode,
	"fromJSON": sprigFunctions["mustFromJson"], "fromJson": sprigFunctions["mustFromJson"],
	"keys": sortedKeys, "values": sortedValues,
	"merge": merger("mustMerge"), "mustMerge": merger("mustMerge"),
	"mergeOverwrite": merger("mustMergeOverwrite"), "mustMergeOverwrite": merger("mustMergeOverwrite"),
	// ACM needs it to keep a multi-line value inside its YAML block. Here no value can leave its place.
	"autoindent": func(text string) string { return text },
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

// merger merges copies, since to merge a map into itself would recurse until the process dies.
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
