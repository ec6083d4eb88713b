package saving_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

func TestSessionFeedsFetchesAndRunsTargets(t *testing.T) {
	session := must(saving.LoadGraph(t.Context(), "testdata/accumulator.pbtxt"))
	ctx, ones := t.Context(), tf.Ones(tf.Float32, 2000) // Large enough that a fetch could share the variable's memory.
	_, err := session.Run(ctx, nil, []string{"total"})
	wantError(t, err, "uninitialized")
	must(session.Run(ctx, tf.Named{"x": ones}, nil, "reset"))
	first := must(session.Run(ctx, tf.Named{"x:0": ones}, []string{"add", "x:0"}))
	add := must(session.Signature([]string{"x"}, nil, "add"))
	must(add.Predict(ctx, tf.Named{"x": ones}))
	reference.Near(t, "earlier result", first[0], ones.Mul(2), 0)
	reference.Near(t, "fed and fetched", first[1], ones, 0)
	reference.Near(t, "total", must(session.Run(ctx, nil, []string{"total:0"}))[0], ones.Mul(3), 0)

	want := saving.Operation{Name: "add", Type: "AssignAdd", Inputs: []string{"total", "x"}, Outputs: []tf.Spec{{Name: "add:0", DType: tf.Float32, Shape: tf.Shape{2000}}}}
	if got := must(session.Operations()); len(got) != 4 || !reflect.DeepEqual(got[3], want) {
		t.Errorf("got %v, want the last to be %v", got, want)
	}
	for want, run := range map[string]func() ([]*tf.Tensor, error){
		`no operation "y"; its inputs are "x:0"`: func() ([]*tf.Tensor, error) { return session.Run(ctx, nil, []string{"y"}) },
		`no operation "z"`:                       func() ([]*tf.Tensor, error) { return session.Run(ctx, nil, nil, "z") },
		`"add" has 1 outputs`:                    func() ([]*tf.Tensor, error) { return session.Run(ctx, nil, []string{"add:1"}) },
		"must be float32":                        func() ([]*tf.Tensor, error) { return session.Run(ctx, tf.Named{"x": int64s(1)}, nil, "add") },
		"must feed a value":                      func() ([]*tf.Tensor, error) { return session.Run(ctx, nil, nil, "add") },
	} {
		_, err := run()
		wantError(t, err, want)
	}
	check(t, session.Close())
	check(t, session.Close())
	_, err = add.Predict(ctx, tf.Named{"x": ones})
	wantError(t, err, "closed")
}

func TestSessionOnBytes(t *testing.T) {
	graph := must(os.ReadFile(filepath.Join(reference.Model(t, "frozen_lstm"), "frozen.pb")))
	session := must(saving.NewSession(graph))
	defer session.Close()
	if got := must(session.Operation("X")).Type; got != "Placeholder" {
		t.Errorf("X is a %s", got)
	}
	_, err := saving.NewSession(graph[:1000])
	wantError(t, err, "not a GraphDef")
}

func TestSavedModelInTextForm(t *testing.T) {
	dir := t.TempDir()
	graph := string(must(os.ReadFile("testdata/accumulator.pbtxt")))
	check(t, os.WriteFile(filepath.Join(dir, "saved_model.pbtxt"), []byte(`meta_graphs {
		graph_def {`+graph+`}
		collection_def { key: "saved_model_assets" value { any_list { value { [type.googleapis.com/tensorflow.AssetFileDef] { filename: "a.txt" } } } } }
	}`), 0o666))
	wantError(t, loadAndClose(dir), filepath.Join("assets", "a.txt"), "does not exist")
}
