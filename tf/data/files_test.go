package data_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	columns := []data.Column{{Names: []string{"sepal length", "width"}}, {Name: "count", DType: tf.Int32}, {Name: "kind", DType: tf.String}}
	for name, content := range map[string]string{
		"clean":      "sepal length,width,count,kind\n5.1,3.5,1,a b\n4.9,3,2,c\n",
		"semicolons": "sepal length;width;count;kind\n5,1;3,5;1;a b\n4,9;3;2;c\n",
		"windows":    "\ufeffsepal length,width,count,kind\r\n5.1,3.5,1,a b\r\n4.9,3,2,c",
		"quoted":     "\"sepal length\",\"width\",\"count\",\"kind\"\n\"5.1\",\"3.5\",\"1\",\"a b\"\n4.9,3,2,\"c\"\n",
		"blank rows": "sepal length,width,count,kind\n\n5.1,3.5,1,a b\n,,,\n4.9,3,2,c\n\n",
		"title":      "Flowers\n\nsepal length,width,count,kind\n5.1,3.5,1,a b\n4.9,3,2,c\n",
		"other case": "Kind\tSepal_Length\tWIDTH\tCount\na b\t5.1\t3.5\t1\nc\t4.9\t3\t2.0\n",
	} {
		t.Run(name, func(t *testing.T) {
			d := data.FromCSV(writeFile(t, t.TempDir(), "t.csv", content), columns, data.CSVOptions{})
			wantText(t, d, "[5.1 3.5]|1|a b [4.9 3]|2|c")
			wantText(t, d.Batch(5), "[[5.1 3.5] [4.9 3]]|[1 2]|[a b c]")
		})
	}
}

func TestCSVOptionsAndDefaults(t *testing.T) {
	path := writeFile(t, t.TempDir(), "t.csv", "1.234;yes;\n;no;9007199254740993\n")
	wantText(t, data.FromCSV(path, []data.Column{
		{Name: "0", DType: tf.Float64, Default: -1}, {Name: "1", DType: tf.Bool}, {Name: "2", DType: tf.Int64, Default: 0},
	}, data.CSVOptions{NoHeader: true, Separator: ';', Decimal: ','}), "1234|true|0 -1|false|9007199254740993")
}

func TestCSVRowsOfSeparatorsAreNeverLostSilently(t *testing.T) {
	filled := []data.Column{{Name: "a", Default: -1}, {Name: "b", DType: tf.String}}
	keep, skip := data.CSVOptions{EmptyRows: data.KeepEmptyRows}, data.CSVOptions{EmptyRows: data.SkipEmptyRows}
	from := func(text string, columns []data.Column, o data.CSVOptions) *data.Dataset {
		return data.FromCSV(writeFile(t, t.TempDir(), "t.csv", text), columns, o)
	}
	const table = ",\na,b\n1,x\n,\n\n  \n2,y\n\"\", \n"
	wantFailure(t, from(table, filled, data.CSVOptions{}), "line 4", "empty", "CSVOptions.EmptyRows")
	wantText(t, from(table, filled, keep), "1|x -1| 2|y -1|")
	wantText(t, from(table, filled, skip), "1|x 2|y")
	wantText(t, from(table, []data.Column{{Name: "a"}}, data.CSVOptions{}), "1 2")
	wantFailure(t, from(table, []data.Column{{Name: "a"}}, keep), "line 4", "the cell is empty")
	wantFailure(t, from(table, filled, data.CSVOptions{EmptyRows: 3}), "EmptyRows")

	wantFailure(t, from("a\n1\n\n2\n", filled[:1], data.CSVOptions{}), "line 3", "CSVOptions.EmptyRows")
	wantText(t, from("\na\n\n\"1\n\"\n\"\"\n\n\n2\n\n", filled[:1], keep), "-1 1 -1 -1 -1 2")
	keep.NoHeader = true
	wantText(t, from(",\n1,2\n", []data.Column{{Name: "1", Default: -1}}, keep), "-1 2")
}

// With a search for each name, this takes minutes.
func TestCSVOfTheMostColumns(t *testing.T) {
	const width = 1 << 16
	names, asked, cells := make([]string, width), make([]string, width), make([]string, width)
	for i := range names {
		names[i], asked[i], cells[i] = fmt.Sprint("Column ", i), fmt.Sprint("column_", i), strconv.Itoa(i)
	}
	row := strings.Join(cells, ";") + "\n"
	want := tf.FromSlice(upTo(width), 1, width).Tile(2, 1)
	for _, c := range []struct {
		header string
		names  []string
	}{{strings.Join(names, ";") + "\n", asked}, {"", cells}} {
		path := writeFile(t, t.TempDir(), "wide.csv", c.header+row+row)
		arrays, err := data.FromCSV(path, []data.Column{{Names: c.names, DType: tf.Int64}}, data.CSVOptions{NoHeader: c.header == ""}).Collect(t.Context())
		check(t, err)
		reference.Near(t, "the cells", arrays[0], want, 0)
	}
}

func TestCSVErrorsNameThePlace(t *testing.T) {
	dir := t.TempDir()
	path := writeFile(t, dir, "t.csv", "a,b,c,d\n1,1,1,1\nx,,3000000000,1e60\n")
	for want, column := range map[string]data.Column{
		`line 3, column "a": "x"`:               {Name: "a"},
		`line 3, column "b": the cell is empty`: {Name: "b"},
		`line 3: column "c": "3000000000" does`: {Name: "c", DType: tf.Int32},
		`line 3: column "d": "1e60" does not`:   {Names: []string{"d"}},
		`"d"`:                                   {Name: "e"},
		"either Name or Names":                  {},
		"float16":                               {Name: "a", DType: tf.Float16},
		"its Default":                           {Name: "a", DType: tf.Int32, Default: 0.5},
	} {
		wantFailure(t, data.FromCSV(path, []data.Column{column}, data.CSVOptions{}).Batch(2), path, want)
	}
	wantFailure(t, data.FromCSV(path, nil, data.CSVOptions{}), `["a" "b" "c" "d"]`)
	for path, want := range map[string]string{path + "x": "does not exist", dir: "folder", writeFile(t, dir, "empty", ""): "empty"} {
		wantFailure(t, data.FromCSV(path, []data.Column{{Name: "a"}}, data.CSVOptions{}), path, want)
	}
}

func TestArraysGoThroughNumPy(t *testing.T) {
	source, target := filepath.Join(t.TempDir(), "a.npz"), filepath.Join(t.TempDir(), "b.npz")
	arrays := tf.Named{"words": tf.FromSlice([]string{"é", "b"}), "scalar": tf.Scalar(1.5), "empty": tf.Zeros(tf.Int32, 0, 3)}
	for _, dtype := range []tf.DType{tf.Float16, tf.Float32, tf.Int8, tf.Uint16, tf.Int64, tf.Complex64} {
		arrays[dtype.String()] = tf.FromSlice([]float32{0, 1, 2, 3}, 2, 2).Cast(dtype)
	}
	check(t, data.WriteNPZ(source, arrays))
	reference.Call(t, "testdata/data.py", "double_arrays", map[string]any{"source": source, "target": target}, new(any))
	got, err := data.ReadNPZ(target)
	check(t, err)
	for name, x := range arrays {
		if x.DType() != tf.String {
			reference.Near(t, name, got[name], x.Add(x), 0)
		}
	}
	wantText(t, data.FromNPZ(target, "int64", "words"), "[0 2]|éé [4 6]|bb")
	wantFailure(t, data.FromNPZ(target, "missing"), target, "words")
	wantFailure(t, data.FromNPZ(target, "words", "empty"), "words has 2 rows, but empty has 0")
	wantMessage(t, data.WriteNPY(source, tf.Zeros(tf.BFloat16, 1)), "bfloat16")
}

func TestNPYRowsComeFromDisk(t *testing.T) {
	x, words := tf.FromSlice(upTo(10), 5, 2), tf.FromSlice([]string{"a", "\xff", "", "dd", "e"})
	xPath, wordsPath := filepath.Join(t.TempDir(), "x.npy"), filepath.Join(t.TempDir(), "words.npy")
	check(t, data.WriteNPY(xPath, x))
	check(t, data.WriteNPY(wordsPath, words))
	whole, err := data.ReadNPY(xPath)
	check(t, err)
	reference.Near(t, "x", whole, x, 0)

	disk, memory := data.FromNPY(xPath, wordsPath), data.FromTensors(x, words)
	wantText(t, disk, text(t, memory))
	wantText(t, disk.Shuffle(2, 1).Batch(4), text(t, memory.Shuffle(2, 1).Batch(4)))
	check(t, data.WriteNPY(xPath, tf.FromSlice(upTo(4))))
	wantFailure(t, disk, xPath, "changed")
	wantFailure(t, data.FromNPY(xPath, wordsPath), "4 rows", "has 5")
}
