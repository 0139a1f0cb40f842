package resolve

import (
	"bytes"
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// digester gives the same revisions as [v1alpha1.GitOpsInstallSpec.Digest], without encoding the objects
// again for each cluster. It hashes them again only if they, or the fields before them, have changed.
type digester struct {
	// before is the JSON that preceded the items of the last spec, and state is the hash after those items.
	before, state []byte
	items         []runtime.RawExtension
}

// placeholder takes the place of the items while the rest is encoded. No field after them can encode to it.
var placeholder = []byte(`{"":0}`)

// digest returns the revision and the encoded size of a spec that has canonical items, and no revision,
// policy or permit.
func (d *digester) digest(spec *v1alpha1.GitOpsInstallSpec) (revision string, size int, err error) {
	outline, items := *spec, spec.Objects.Items
	if len(items) > 0 {
		outline.Objects.Items = []runtime.RawExtension{{Raw: placeholder}}
	}
	encoded, err := json.Marshal(&outline)
	if err != nil {
		return "", 0, fmt.Errorf("encoding the spec: %w", err)
	}
	if len(items) == 0 {
		sum := sha256.Sum256(encoded)
		return hex.EncodeToString(sum[:8]), len(encoded), nil
	}
	at := bytes.LastIndex(encoded, placeholder)
	before, after := encoded[:at], encoded[at+len(placeholder):]

	hash := sha256.New()
	if bytes.Equal(before, d.before) && slices.EqualFunc(items, d.items, sameItem) {
		err = hash.(encoding.BinaryUnmarshaler).UnmarshalBinary(d.state)
	} else {
		hash.Write(before)
		for i, item := range items {
			if i > 0 {
				hash.Write([]byte{','})
			}
			hash.Write(item.Raw)
		}
		d.before, d.items = before, items
		d.state, err = hash.(encoding.BinaryMarshaler).MarshalBinary()
	}
	if err != nil {
		return "", 0, fmt.Errorf("hashing the spec: %w", err)
	}
	hash.Write(after)
	return hex.EncodeToString(hash.Sum(nil)[:8]), len(before) + itemsSize(items) + len(after), nil
}

func sameItem(a, b runtime.RawExtension) bool { return bytes.Equal(a.Raw, b.Raw) }

// itemsSize is the bytes of the items with the commas between them.
func itemsSize(items []runtime.RawExtension) int {
	size := max(len(items)-1, 0)
	for _, item := range items {
		size += len(item.Raw)
	}
	return size
}
