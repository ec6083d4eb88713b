package saving_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// exportCounter exports a variable of 2 with two signatures, one of which uses a table.
func exportCounter(t *testing.T) string {
	w := must(tf.NewVariable(tf.Scalar[float32](2), tf.VariableOptions{Name: "w"}))
	table := must(saving.NewTable(tf.FromSlice([]string{"a"}), tf.FromSlice([]float32{10})))
	endpoint := func(input tf.Spec, f func(s *tf.Scope, x *tf.Tensor) *tf.Tensor) saving.Endpoint {
		return saving.Endpoint{Outputs: []string{"y"}, Function: tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{f(s, in[0]).Mul(w.Read(s))}, nil
		}, tf.FunctionOptions{Inputs: []tf.Spec{input}})}
	}
	return export(t, saving.Module{Attachments: map[string][]byte{"note": []byte("kept")}, Signatures: map[string]saving.Endpoint{
		"scale":  endpoint(rows("x", tf.Float32), func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x }),
		"lookup": endpoint(rows("word", tf.String), func(s *tf.Scope, x *tf.Tensor) *tf.Tensor { return table.Lookup(s, x, 0) }),
	}})
}

func TestALoadedModelExportsAllOfItsSignatures(t *testing.T) {
	for _, where := range []string{"elsewhere", "in place", "after its folder has gone"} {
		t.Run(where, func(t *testing.T) {
			source, dir := exportCounter(t), filepath.Join(t.TempDir(), "again")
			graph := must(os.ReadFile(filepath.Join(source, "saved_model.pb")))
			m := load(t, source, saving.LoadOptions{})
			switch where {
			case "in place":
				dir = source
			case "after its folder has gone":
				check(t, os.RemoveAll(source))
				graph = nil
			}
			for _, w := range []float32{3, 4} {
				check(t, m.Variables()[0].Assign(nil, w))
				check(t, m.Export(t.Context(), dir))
			}
			if graph != nil && !bytes.Equal(graph, must(os.ReadFile(filepath.Join(dir, "saved_model.pb")))) {
				t.Error("the graph has changed")
			}
			bothWays(t, dir, func(t *testing.T, again *saving.Model) {
				wantOutputs(t, "scale", predict(t, again, "scale", tf.Named{"x": floats(1)}), tf.Named{"y": floats(4)})
				wantOutputs(t, "lookup", predict(t, again, "lookup", tf.Named{"word": tf.FromSlice([]string{"a"})}), tf.Named{"y": floats(40)})
				if note, _ := again.Attachment("note"); string(note) != "kept" {
					t.Errorf("the attachment is %q", note)
				}
			})
			check(t, m.Close())
			wantError(t, m.Export(t.Context(), dir), "closed")
		})
	}
	inSession := load(t, exportCounter(t), saving.LoadOptions{Session: true})
	wantError(t, inSession.Export(t.Context(), t.TempDir()), "session")
}
