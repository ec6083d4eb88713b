package data_test

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/formats/tfrecord"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

var sampleFields = []data.Field{
	{Name: "x", DType: tf.Float32, Shape: tf.Shape{2}}, {Name: "y", DType: tf.Int64}, {Name: "name", DType: tf.String},
}

func sample(i int) data.Example {
	return data.Example{
		"x":    {Floats: []float32{float32(i), float32(i) + 0.5}},
		"y":    {Ints: []int64{1<<60 + int64(i)}},
		"name": {Strings: []string{fmt.Sprint("n", i)}},
	}
}

func TestPythonReadsOurRecords(t *testing.T) {
	for name, compression := range map[string]string{"plain.tfrecord": "", "packed.tfrecord.gz": "GZIP"} {
		path := writeExamples(t, filepath.Join(t.TempDir(), name), 3, sample)
		var got []data.Feature
		reference.Call(t, "testdata/data.py", "read_examples", map[string]any{"path": path, "compression": compression}, &got)
		var want []data.Feature
		for i := range 3 {
			e := sample(i)
			want = append(want, data.Feature{Floats: e["x"].Floats, Ints: e["y"].Ints, Strings: e["name"].Strings})
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: Python read %v, want %v", name, got, want)
		}
	}
}

func TestWeReadPythonsRecords(t *testing.T) {
	for _, compression := range []string{"", "GZIP", "ZLIB"} {
		path := filepath.Join(t.TempDir(), "records")
		reference.Call(t, "testdata/data.py", "write_examples", map[string]any{"path": path, "compression": compression}, new(any))
		wantText(t, data.FromExamples(sampleFields, path).Take(1), "[0 0.5]|1152921504606846976|n0")
		wantText(t, data.FromExamples(sampleFields, path, path).Skip(2).Take(2).Batch(2),
			"[[2 2.5] [0 0.5]]|[1152921504606846978 1152921504606846976]|[n2 n0]")
	}
}

func TestZlibWithASmallWindow(t *testing.T) {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	check(t, errors.Join(tfrecord.Write(w, []byte("one")), w.Close()))
	wantText(t, data.FromTFRecords(writeFile(t, t.TempDir(), "records", "\x18\x95"+packed.String()[2:])), "one")
}

func records(all ...string) func(func([]byte, error) bool) {
	return func(yield func([]byte, error) bool) {
		for i := 0; i < len(all) && yield([]byte(all[i]), nil); i++ {
		}
	}
}

func TestRecordsOfAnyContentRoundTrip(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "records")
	last := filepath.Join(t.TempDir(), "last") // An empty file alone is refused.
	check(t, data.WriteTFRecords(last, records("end"), data.TFRecordOptions{}))
	// The first two lengths start a file as gzip and zlib do.
	for _, all := range [][]string{{strings.Repeat("a", 0x088b1f)}, {strings.Repeat("a", 0x9c78)}, {"", "\x00\xff"}, {}} {
		for _, gzip := range []bool{false, true} {
			check(t, data.WriteTFRecords(path, records(all...), data.TFRecordOptions{Gzip: gzip}))
			if got, err := read(t, data.FromTFRecords(path, last)); err != nil || strings.Join(got, ",") != strings.Join(append(all, "end"), ",") {
				t.Errorf("gzip %v: got %.20q, %v; want %.20q", gzip, got, err, all)
			}
		}
	}
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "records")
	check(t, data.WriteTFRecords(path, records("old"), data.TFRecordOptions{}))
	wantMessage(t, data.WriteTFRecords(path, func(yield func([]byte, error) bool) {
		_ = yield([]byte("new"), nil) && yield(nil, errors.New("no more"))
	}, data.TFRecordOptions{}), "record 2: no more")
	wantText(t, data.FromTFRecords(path), "old")
}

func TestDamagedFilesNameFileAndRecord(t *testing.T) {
	dir := t.TempDir()
	content := func(gzip bool) string {
		check(t, data.WriteTFRecords(filepath.Join(dir, "good"), records("one", "two", "six"), data.TFRecordOptions{Gzip: gzip}))
		bytes, err := os.ReadFile(filepath.Join(dir, "good"))
		check(t, err)
		return string(bytes)
	}
	plain, packed := content(false), content(true)
	for _, c := range [][2]string{
		{plain[:len(plain)-1], "record 3: the file is cut short"},
		{strings.Replace(plain, "two", "too", 1), "record 2: the checksum"},
		{packed[:len(packed)-1], "record 4: the file is cut short"},
		{packed[:len(packed)-8] + "12345678", "record 4: gzip: invalid checksum"},
		{packed[:5], "record 1"},
		{"a,b\n1,2\n3,4\n5,6\n", "cannot be read as a TFRecord file"},
		{"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
	} {
		wantFailure(t, data.FromTFRecords(writeFile(t, dir, "bad", c[0])), filepath.Join(dir, "bad"), c[1])
	}
	wantFailure(t, data.FromTFRecords(dir), "folder")
	wantFailure(t, data.FromTFRecords(), "matched nothing")
	if err := data.FromTFRecords(filepath.Join(dir, "missing")).Err(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestBadExampleIsNamedAfterShuffleAndBatch(t *testing.T) {
	path := writeExamples(t, filepath.Join(t.TempDir(), "records"), 9, func(i int) data.Example {
		e := sample(i)
		if i == 6 {
			e["Y"] = e["y"]
			delete(e, "y")
		}
		return e
	})
	wantFailure(t, data.FromExamples(sampleFields, path).Shuffle(5, 1).Batch(4).Prefetch(1), path+": record 7", `"Y" int64[1]`)
	parse := func(_ *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) { return data.ParseExamples(e[0], sampleFields) }
	wantFailure(t, data.FromTFRecords(path).Shuffle(5, 1).ParallelMap(2, parse), path+": record 7")
	wantFailure(t, data.FromTFRecords(path).Batch(4).Map(parse), "the batch from "+path+": record 5")

	check(t, data.WriteTFRecords(path, records("\xff\xff"), data.TFRecordOptions{}))
	wantFailure(t, data.FromExamples(sampleFields, path), "record 1", "not a tf.Example")
}

func TestFieldsWithDefaultsAndOfAnyLength(t *testing.T) {
	path := writeExamples(t, filepath.Join(t.TempDir(), "records"), 3, func(i int) data.Example {
		if i == 0 {
			return nil
		}
		return data.Example{"list": {Ints: upTo(i + 1)[1:]}, "pair": {Floats: []float32{1, 2}}}
	})
	list := data.Field{Name: "list", DType: tf.Int64, Shape: tf.Shape{tf.Unknown}}
	wantText(t, data.FromExamples([]data.Field{list}, path), "[] [1] [1 2]")
	wantText(t, data.FromExamples([]data.Field{list}, path).PaddedBatch(3, data.PadOptions{}), "[[0 0] [1 0] [1 2]]")
	wantFailure(t, data.FromExamples([]data.Field{list}, path).Batch(3), "record 2", "PaddedBatch")
	wantText(t, data.FromExamples([]data.Field{
		{Name: "pair", DType: tf.Float32, Shape: tf.Shape{2}, Default: 7},
		{Name: "square", DType: tf.Int64, Shape: tf.Shape{1, 2}, Default: []int{3, 4}},
		{Name: "word", DType: tf.String, Default: "none"},
	}, path).Take(2), "[7 7]|[[3 4]]|none [1 2]|[[3 4]]|none")

	for want, fields := range map[string][]data.Field{
		"at least one":         nil,
		"twice":                {list, list},
		"only float32":         {{Name: "list", DType: tf.Int32}},
		"known and positive":   {{Name: "list", DType: tf.Int64, Shape: tf.Shape{tf.Unknown, 0}}},
		"default of the field": {{Name: "list", DType: tf.Int64, Default: "text"}},
	} {
		wantFailure(t, data.FromExamples(fields, path), want)
	}
}

func TestParseExamplesInATrace(t *testing.T) {
	f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return data.ParseExamples(in[0], sampleFields)
	}, tf.FunctionOptions{Inputs: []tf.Spec{{DType: tf.String, Shape: tf.Shape{tf.Unknown}}}})
	defer f.Close()
	record, err := sample(1).MarshalBinary()
	check(t, err)
	out, err := f.Call(nil, tf.FromSlice([]string{string(record)}))
	check(t, err)
	if got := format(t, out[0]) + format(t, out[2]); got != "[[1 1.5]][n1]" {
		t.Errorf("got %s", got)
	}
}

func TestExampleRoundTrip(t *testing.T) {
	want := sample(1)
	want["no floats"], want["nothing"] = data.Feature{Floats: []float32{}}, data.Feature{}
	want["bytes"] = data.Feature{Strings: []string{"\xff\x00", ""}}
	record, err := want.MarshalBinary()
	check(t, err)
	var got data.Example
	check(t, got.UnmarshalBinary(record))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	_, err = data.Example{"both": {Floats: []float32{1}, Ints: []int64{1}}}.MarshalBinary()
	wantMessage(t, err, `"both"`, "more than one")
}

func FuzzReadTFRecords(f *testing.F) {
	for _, name := range []string{"seed", "seed.gz"} {
		seed, err := os.ReadFile(writeExamples(f, filepath.Join(f.TempDir(), name), 2, sample))
		check(f, err)
		f.Add(string(seed))
		f.Add(string(seed[:len(seed)/2]))
	}
	record, err := sample(1).MarshalBinary()
	check(f, err)
	f.Add(string(record))
	f.Add("\x78\x9c")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		// A checksum stops most changes, so the bytes also go in as a record with the right one.
		var framed strings.Builder
		check(t, tfrecord.Write(&framed, []byte(content)))
		if got, err := tfrecord.Read(strings.NewReader(framed.String())); err != nil || string(got) != content {
			t.Errorf("the record came back as %q, %v", got, err)
		}
		for _, file := range []string{content, framed.String()} {
			path := writeFile(t, dir, "records", file)
			if _, err := read(t, data.FromExamples(sampleFields, path).Batch(2)); err != nil {
				wantMessage(t, err, path)
			}
		}
	})
}
