package tabular

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/tf"
)

type attached map[string]string

func (a attached) Attachment(name string) ([]byte, bool) { return []byte(a[name]), a[name] != "" }

func TestTheFirstVersionOfTheSchemaIsRead(t *testing.T) {
	const stored = `{"version":1,"columns":[{"name":"day","kind":"date","input":"day","optional":true,"missing":["tbd"],"date_order":"day-first"},` +
		`{"name":"n","kind":"id"}],"labels":[{"name":"y","output":"p","task":"classification","classes":["a","b"],"logits":true}],` +
		`"training":{"rows":9,"curves":{"loss":[2,1]},"best_epoch":2}}`
	want := Schema{
		Columns:  []Column{{Name: "day", Kind: Date, Input: "day", Optional: true, Missing: []string{"tbd"}, DateOrder: DayFirst}, {Name: "n", Kind: ID}},
		Labels:   []Label{{Name: "y", Output: "p", Task: Classification, Classes: []string{"a", "b"}, Logits: true}},
		Training: Training{Rows: 9, Curves: map[string][]float64{"loss": {2, 1}}, BestEpoch: 2},
	}
	if got, err := SchemaOf(attached{"schema.json": stored}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := SchemaOf(attached{}); !errors.Is(err, tf.NotFound) {
		t.Errorf("without a schema, got %v", err)
	}
	for text, want := range map[string]string{
		`{"version":2,"labels":7}`: "use a newer one",
		`{"version":1`:             "damaged",
		`{"version":1}`:            "needs a label",
		`{"version":1,"labels":[{"task":"classification"}]}`: "0 classes",
	} {
		expect.OneLine(t, expect.ErrorOf(SchemaOf(attached{"schema.json": text})), want)
	}
}

// tableOf opens a CSV file with this content.
func tableOf(t testing.TB, content string, options ReadOptions) *Table {
	t.Helper()
	path := filepath.Join(t.TempDir(), "table.csv")
	expect.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	table, err := OpenTable(t.Context(), path, options)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = table.Close() })
	return table
}
