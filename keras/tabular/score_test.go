package tabular

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	goimage "image"
	"image/color"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func putFile(t *testing.T, path string, content []byte) string {
	t.Helper()
	expect.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)))
	return path
}

func tableWith(t *testing.T, content string) *Table {
	t.Helper()
	return tableAt(t, putFile(t, filepath.Join(t.TempDir(), "t.csv"), []byte(content)))
}

func tableAt(t *testing.T, path string) *Table {
	t.Helper()
	opened, err := OpenTable(t.Context(), path, ReadOptions{})
	expect.NoError(t, err)
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

// formula is a signature whose outputs are computed by a function of the test's.
type formula struct {
	inputs, optional, outputs []tf.Spec
	compute                   func(in tf.Named) tf.Named
}

func (f formula) Inputs() []tf.Spec         { return f.inputs }
func (f formula) OptionalInputs() []tf.Spec { return f.optional }
func (f formula) Outputs() []tf.Spec        { return f.outputs }

func (f formula) Predict(_ context.Context, in tf.Named) (tf.Named, error) {
	out := f.compute(in)
	for _, t := range out {
		if err := t.Err(); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func specOf(name string, dtype tf.DType, dims ...int) tf.Spec {
	return tf.Spec{Name: name, DType: dtype, Shape: append(tf.Shape{tf.Unknown}, dims...)}
}

// difference gives a − b, and does not look at c.
var difference = formula{
	inputs:  []tf.Spec{specOf("a", tf.Float32), specOf("b", tf.Float32, 1), specOf("c", tf.String)},
	outputs: []tf.Spec{specOf("out", tf.Float32)},
	compute: func(in tf.Named) tf.Named { return tf.Named{"out": in["a"].Sub(in["b"].Reshape(-1))} },
}

func modelOf(t *testing.T, f formula, o SignatureOptions) *Model {
	t.Helper()
	m, err := FromSignature(f, o)
	expect.NoError(t, err)
	return m
}

// scoreText returns the scored table as CSV, and the notes.
func scoreText(t *testing.T, m *Model, content string, o ScoreOptions) (csv, notes string, err error) {
	t.Helper()
	var out, progress strings.Builder
	o.Progress = &progress
	scored, err := m.Score(t.Context(), tableWith(t, content), o)
	if err == nil {
		err = scored.WriteCSV(t.Context(), &out)
	}
	return out.String(), progress.String(), err
}

func expectScored(t *testing.T, m *Model, content, want string) (notes string) {
	t.Helper()
	got, notes, err := scoreText(t, m, content, ScoreOptions{})
	expect.NoError(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%.200q:\n%s", content, diff)
	}
	return notes
}

func TestScoringMatchesByNameAndKeepsTheCells(t *testing.T) {
	m := modelOf(t, difference, SignatureOptions{})
	expectScored(t, m, "id;C;B;a;prediction\n007;=1+1;0,5;-2;old\n", "id,C,B,a,previous_prediction,prediction\n007,'=1+1,\"0,5\",-2,old,-2.5\n")
	expectScored(t, m, "a,b,c\n", "a,b,c,prediction\n")
	expectScored(t, modelOf(t, difference, SignatureOptions{Classes: []string{"no", "=yes"}}), `{"a":1,"b":0.25,"c":null}`,
		"a,b,c,prediction,probability_no,probability_=yes\n1,0.25,,'=yes,0.25,0.75\n")
	expectScored(t, modelOf(t, difference, SignatureOptions{Columns: []string{"y", "x", "x"}}), "x,y\n1,3\n", "x,y,prediction\n1,3,2\n")

	_, _, err := scoreText(t, m, "a,c\n1,x\n", ScoreOptions{})
	expect.Error(t, err, `no column is called "b"`)
	_, _, err = scoreText(t, modelOf(t, difference, SignatureOptions{Classes: []string{"no", "yes"}}), "a,b,c\n5,1,x\n", ScoreOptions{})
	expect.Error(t, err, "no probability")
}

func TestScoringKeepsTheOrderAcrossBatches(t *testing.T) {
	fixed := difference
	fixed.inputs = slices.Clone(fixed.inputs)
	fixed.inputs[0].Shape = tf.Shape{7}
	fixed.compute = func(in tf.Named) tf.Named { return tf.Named{"out": difference.compute(in)["out"].Reshape(7)} }
	var content, want strings.Builder
	for i := range 600 {
		fmt.Fprintf(&content, "%d,1,x\n", i)
		fmt.Fprintf(&want, "%d,1,x,%d\n", i, i-1)
	}
	for _, f := range []formula{difference, fixed} {
		notes := expectScored(t, modelOf(t, f, SignatureOptions{}), "a,b,c\n"+content.String()+"Total,600,\n", "a,b,c,prediction\n"+want.String())
		if !strings.Contains(notes, "line 602 is left out") || !strings.HasSuffix(notes, "Scored 600 rows\n") {
			t.Errorf("the notes are %q", notes)
		}
	}
}

func TestARowThatFailsIsNamedOrSkipped(t *testing.T) {
	picky := difference
	picky.compute = func(in tf.Named) tf.Named {
		if texts, _ := tf.Values[string](in["c"]); slices.Contains(texts, "bad") {
			return tf.Named{"out": tf.Failed(errors.New("a bad text"))}
		}
		return difference.compute(in)
	}
	m := modelOf(t, picky, SignatureOptions{})
	const content = "a,b,c\n1,1,x\n2,1,bad\n3,1,x\nfour,1,x\n5,1,x\n"
	_, _, err := scoreText(t, m, content, ScoreOptions{})
	expect.Error(t, err, "t.csv: line 3", "a bad text")

	got, notes, err := scoreText(t, m, content, ScoreOptions{SkipUnreadable: true})
	expect.NoError(t, err)
	if want := "a,b,c,prediction\n1,1,x,0\n2,1,bad,\n3,1,x,2\nfour,1,x,\n5,1,x,4\n"; got != want || !strings.Contains(notes, `line 5, column "a"`) || !strings.Contains(notes, "Skipped 2 rows") {
		t.Errorf("got %q, with the notes %q", got, notes)
	}
	_, _, err = scoreText(t, m, "a,b,c\n1,1,bad\n", ScoreOptions{SkipUnreadable: true})
	expect.Error(t, err, "a bad text")
}

func TestAnUnnamedInputTakesTheColumnsInOrderWithANote(t *testing.T) {
	m := modelOf(t, formula{
		inputs: []tf.Spec{specOf("input", tf.Float32, 2)}, outputs: []tf.Spec{specOf("output", tf.Int32, 2)},
		compute: func(in tf.Named) tf.Named { return tf.Named{"output": in["input"].Neg().Cast(tf.Int32)} },
	}, SignatureOptions{})
	if notes := expectScored(t, m, "q,p\n1,2\n", "q,p,output_0,output_1\n1,2,-1,-2\n"); !strings.Contains(notes, `in this order: ["q" "p"]`) {
		t.Errorf("the notes are %q", notes)
	}
	_, _, err := scoreText(t, m, "id,q,p\n0,1,2\n", ScoreOptions{})
	expect.Error(t, err, "does not know the names", `["id" "q" "p"]`)
}

func textLengths(texts *tf.Tensor) *tf.Tensor {
	values, _ := tf.Values[string](texts)
	return tf.FromSlice(xslices.Map(values, func(text string) float32 { return float32(len(text)) }), len(values), 1)
}

// embedder's vector is the length of the text, and that of its pair or -1.
var embedder = formula{
	inputs: []tf.Spec{specOf("text", tf.String)}, optional: []tf.Spec{specOf("text_pair", tf.String)}, outputs: []tf.Spec{specOf("embedding", tf.Float32, 2)},
	compute: func(in tf.Named) tf.Named {
		first := textLengths(in["text"])
		second := first.Mul(0).Sub(1)
		if pair, ok := in["text_pair"]; ok {
			second = textLengths(pair)
		}
		return tf.Named{"embedding": tf.Concat(1, first, second)}
	},
}

func TestScoringTexts(t *testing.T) {
	m := modelOf(t, embedder, SignatureOptions{})
	expectScored(t, m, "id,text\n1,NA\n", "id,text,embedding_0,embedding_1\n1,NA,2,-1\n")
	expectScored(t, m, "text_pair,text\nabc,x\n", "text_pair,text,embedding_0,embedding_1\nabc,x,1,3\n")
	expectScored(t, modelOf(t, embedder, SignatureOptions{Columns: []string{"p", "q"}}), "p,q\nabc,x\n", "p,q,embedding_0,embedding_1\nabc,x,3,1\n")

	entities := formula{
		inputs: embedder.inputs, outputs: []tf.Spec{specOf("labels", tf.String, tf.Unknown), specOf("starts", tf.Int32, tf.Unknown)},
		compute: func(tf.Named) tf.Named {
			return tf.Named{"labels": tf.FromSlice([]string{"A", "B", "", ""}, 2, 2), "starts": tf.FromSlice([]int32{0, 4, 0, 0}, 2, 2)}
		},
	}
	expectScored(t, modelOf(t, entities, SignatureOptions{}), "text\nx\ny\n", "text,labels,starts\nx,\"[\"\"A\"\",\"\"B\"\"]\",\"[0,4]\"\ny,[],[]\n")
}

func TestScoredFilesKeepTheirTypes(t *testing.T) {
	m, dir := modelOf(t, embedder, SignatureOptions{}), t.TempDir()
	write := func(content, name string) string {
		scored, err := m.Score(t.Context(), tableWith(t, content), ScoreOptions{Progress: io.Discard})
		expect.NoError(t, err)
		expect.NoError(t, scored.WriteFile(t.Context(), filepath.Join(dir, name)))
		written, err := os.ReadFile(filepath.Join(dir, name))
		expect.NoError(t, err)
		return string(written)
	}
	const row = `{"id":7,"text":"=x","new":true}`
	if got, want := write(row, "a.jsonl"), `{"id":7,"text":"=x","new":true,"embedding":[2,-1]}`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := write("\ufefftext\né\n", "a.csv"); !strings.HasPrefix(got, "\ufefftext,") {
		t.Errorf("a file from Excel became %q", got)
	}
	write(row, "a.parquet")
	parquet := tableAt(t, filepath.Join(dir, "a.parquet"))
	if got := xslices.Map(parquet.source.Fields(), func(f table.Field) table.Type { return f.Type }); !slices.Equal(got, []table.Type{table.Integer, table.Text, table.Bool, table.List}) {
		t.Errorf("the types are %v", got)
	}
	columns, err := parquet.Dataset([]data.Column{{Name: "ID", DType: tf.Int64}}).Collect(t.Context())
	expect.NoError(t, err)
	if ids, _ := tf.Values[int64](columns[0]); !slices.Equal(ids, []int64{7}) {
		t.Errorf("the dataset has %v", ids)
	}
}

func TestLeavingTheRowsEarlyFreesTheBatches(t *testing.T) {
	scored, err := modelOf(t, embedder, SignatureOptions{}).Score(t.Context(), tableWith(t, "text\n"+strings.Repeat("abc\n", 2000)), ScoreOptions{Progress: io.Discard})
	expect.NoError(t, err)
	for cells, err := range scored.Rows(t.Context()) {
		if !slices.Equal(cells, []string{"abc", "3", "-1"}) || len(scored.Header()) != 3 {
			t.Errorf("got %q, %v", cells, err)
		}
		break
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, err = range scored.Rows(ctx) {
		cancel()
	}
	if !errors.Is(err, context.Canceled) {
		t.Errorf("ended with %v", err)
	}
}

// colorModel takes an image for the class of its strongest channel.
func colorModel(t *testing.T) *Model {
	t.Helper()
	model, err := keras.Sequential(keras.Input(2, 2, 3), &layers.GlobalAveragePooling2D{})
	expect.NoError(t, err)
	t.Cleanup(func() { _ = model.Close() })
	_, outputs := model.Specs()
	label := Label{Output: outputs[0].Name, Task: Classification, Classes: []string{"red", "green", "blue"}, Logits: true}
	expect.NoError(t, Schema{Labels: []Label{label}}.AttachTo(model))
	m, err := FromKeras(model)
	expect.NoError(t, err)
	return m
}

func colorFolder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, c := range map[string]color.RGBA{"Red/a.png": {255, 0, 0, 255}, "blue/deep/b.PNG": {0, 0, 255, 255}, "blue/c.png": {0, 255, 0, 255}, "d.png": {255, 0, 0, 255}} {
		picture := goimage.NewPaletted(goimage.Rect(0, 0, len(name), 3), color.Palette{c})
		var encoded bytes.Buffer
		expect.NoError(t, png.Encode(&encoded, picture))
		putFile(t, filepath.Join(dir, name), encoded.Bytes())
	}
	putFile(t, filepath.Join(dir, "blue", "broken.jpg"), []byte("\xff\xd8\xff"))
	putFile(t, filepath.Join(dir, "notes.txt"), nil)
	return dir
}

func TestScoringImages(t *testing.T) {
	m, dir := colorModel(t), colorFolder(t)
	var out, notes strings.Builder
	scored, err := m.ScoreImages(dir, ScoreOptions{Progress: io.Discard})
	expect.NoError(t, err)
	expect.Error(t, scored.WriteCSV(t.Context(), io.Discard), "broken.jpg")

	scored, err = m.ScoreImages(dir, ScoreOptions{SkipUnreadable: true, Progress: &notes})
	expect.NoError(t, err)
	expect.NoError(t, scored.WriteCSV(t.Context(), &out))
	const want = "file,prediction,probability_red,probability_green,probability_blue\n" +
		"Red/a.png,red,1,0,0\nblue/broken.jpg,,,,\nblue/c.png,green,0,1,0\nblue/deep/b.PNG,blue,0,0,1\nd.png,red,1,0,0\n"
	if out.String() != want || !strings.Contains(notes.String(), "notes.txt") {
		t.Errorf("got\n%s%s", &out, &notes)
	}
	_, err = m.Score(t.Context(), tableWith(t, "a\n1\n"), ScoreOptions{})
	expect.Error(t, err, "takes images")

	e, err := m.EvaluateImages(t.Context(), dir, EvaluateOptions{SkipUnreadable: true, Progress: io.Discard})
	expect.NoError(t, err)
	if diff := cmp.Diff([][]int{{1, 0, 0}, {0, 0, 0}, {0, 1, 1}}, e.Confusion); diff != "" {
		t.Error(diff)
	}
}

func TestScoringAnEncodedImage(t *testing.T) {
	m := modelOf(t, formula{
		inputs: []tf.Spec{specOf("image", tf.String)}, outputs: []tf.Spec{specOf("size", tf.Float32, 1)},
		compute: func(in tf.Named) tf.Named { return tf.Named{"size": textLengths(in["image"])} },
	}, SignatureOptions{})
	scored, err := m.ScoreImages(putFile(t, filepath.Join(t.TempDir(), "a.jpg"), []byte("\xff\x00\xfe")), ScoreOptions{Progress: io.Discard})
	expect.NoError(t, err)
	var out strings.Builder
	if err := scored.WriteCSV(t.Context(), &out); out.String() != "file,prediction\na.jpg,3\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}
