package data_test

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"slices"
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

func encodedImage(t *testing.T, name string, size int) string {
	img := image.NewRGBA(image.Rect(0, 0, size+3, size))
	for i := range size * (size + 3) {
		img.Set(i/size, i%size, color.RGBA{uint8(7 * i), uint8(20 * size), uint8(255 - i), 255})
	}
	var b bytes.Buffer
	if filepath.Ext(name) == ".png" {
		check(t, png.Encode(&b, img))
	} else {
		check(t, jpeg.Encode(&b, img, nil))
	}
	return b.String()
}

func imageFolder(t *testing.T) string {
	dir := t.TempDir()
	for i, name := range []string{"dog/1.png", "dog/2.JPG", "cat/b.png", "cat/more/a.jpeg"} {
		writeFile(t, dir, name, encodedImage(t, name, 5+i))
	}
	writeFile(t, dir, "cat/notes.txt", "not an image")
	return dir
}

func TestImageFolderAgreesWithKeras(t *testing.T) {
	dir := imageFolder(t)
	for channels, mode := range map[int]string{0: "rgb", 1: "grayscale"} {
		var want struct {
			Images, Labels *tf.Tensor
			Classes        []string
		}
		reference.Call(t, "testdata/data.py", "image_folder", map[string]any{"folder": dir, "height": 4, "width": 6, "mode": mode}, &want)
		d, classes := data.FromImageFolder(dir, data.ImageOptions{Height: 4, Width: 6, Channels: channels})
		if n, _ := d.Len(); n != 4 || !slices.Equal(classes, want.Classes) {
			t.Fatalf("got %d images of %v (%v), want 4 of %v", n, classes, d.Err(), want.Classes)
		}
		for batch, err := range d.Batch(4).All(t.Context()) {
			check(t, err)
			reference.Near(t, "images", batch[0], want.Images, 1e-6)
			reference.Near(t, "labels", batch[1], want.Labels, 0)
		}
	}
}

func TestImageFolderClassesAndErrors(t *testing.T) {
	dir := imageFolder(t)
	for _, hidden := range []string{".cache/a.png", "dog/._1.png", "dog/.thumbnails/1.png", "__MACOSX/1.png"} {
		writeFile(t, dir, hidden, "not an image")
	}
	check(t, os.Symlink(filepath.Join(dir, "dog"), filepath.Join(dir, "wolf")))
	folder := func(o data.ImageOptions) *data.Dataset {
		d, _ := data.FromImageFolder(dir, o)
		return d.Map(func(_ *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{e[0].DynamicDim(0), e[1]}, nil
		})
	}
	wantText(t, folder(data.ImageOptions{}), "7|0 8|0 5|1 6|1 5|2 6|2")
	wantText(t, folder(data.ImageOptions{Classes: []string{"wolf", "cat"}}), "5|0 6|0 7|1 8|1")
	wantFailure(t, folder(data.ImageOptions{Classes: []string{"Cat"}}), `"Cat"`, `["cat" "dog" "wolf"]`)
	wantFailure(t, folder(data.ImageOptions{Height: 4}), "Width")
	wantFailure(t, folder(data.ImageOptions{Channels: 2}), "Channels")
	for content, want := range map[string]string{"": "empty", "<html>": "HTML", encodedImage(t, "a.png", 9)[:60]: "cannot be read as a PNG"} {
		path := writeFile(t, dir, "cat/bad.png", content)
		wantFailure(t, folder(data.ImageOptions{}), path, want)
	}
	writeFile(t, dir, "bird/notes.txt", "")
	wantFailure(t, folder(data.ImageOptions{}), "bird", "has no file")
	d, _ := data.FromImageFolder(filepath.Join(dir, "bird"), data.ImageOptions{})
	wantFailure(t, d, "no subfolders")
}
