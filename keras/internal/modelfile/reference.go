package modelfile

import (
	"encoding/json"

	"github.com/tfgopher/tfgopher/keras/internal/config"
)

// A Reference stands for a symbolic tensor in the config that [Upgrade] returns.
type Reference struct {
	Layer        string
	Node, Output int
}

// referenceOf reads ["layer", node, output].
func referenceOf(value any) (r Reference, ok bool) {
	items, _ := value.([]any)
	if len(items) != 3 {
		return r, false
	}
	r.Layer, ok = items[0].(string)
	indices, err := config.DecodeValue[[2]int](items[1:])
	r.Node, r.Output = indices[0], indices[1]
	return r, ok && err == nil
}

// MarshalJSON writes a Reference as a file has it.
func (r Reference) MarshalJSON() ([]byte, error) {
	return json.Marshal([]any{r.Layer, r.Node, r.Output})
}
