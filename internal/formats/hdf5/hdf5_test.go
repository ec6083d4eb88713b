package hdf5

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
)

func Example() {
	var root Group
	vars := root.Group("layers/dense/vars")
	vars.SetAttr("name", Text("dense"))
	vars.SetDataset("0", Dataset{Array: Array{DType: "int8", Shape: []int{3}, Data: []byte{1, 2, 3}}})
	var file bytes.Buffer
	if err := Write(&file, &root); err != nil {
		panic(err)
	}

	opened := must(Open(bytes.NewReader(file.Bytes()), int64(file.Len())))
	a := must(must(opened.Child("layers/dense/vars/0")).Read())
	fmt.Printf("%s %v %d\n", a.DType, a.Shape, a.Data)
	_, err := opened.Child("layers/conv")
	fmt.Println(err)
	// Output:
	// int8 [3] [1 2 3]
	// "/layers": child "conv" not found; there are ["dense"]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func h5py(t *testing.T, args ...string) []byte {
	cmd := exec.CommandContext(t.Context(), reference.Python(t), append([]string{"testdata/h5.py"}, args...)...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return out
}

var wantError = expect.Error

func TestWithH5py(t *testing.T) {
	dir := t.TempDir()
	h5py(t, "make", dir)
	made := func(name string) []byte { return must(os.ReadFile(filepath.Join(dir, name))) }
	t.Run("agreement", func(t *testing.T) {
		if !bytes.Contains(made("good.h5"), []byte("TREE\x00\x01")) {
			t.Error("the file has no B-tree of two levels")
		}
		testAgreement(t, made("good.h5"))
	})
	t.Run("published files", func(t *testing.T) {
		archive := must(os.ReadFile(filepath.Join(reference.Model(t, "keras_omlt"), "model.keras")))
		testAgreement(t,
			must(os.ReadFile(filepath.Join(reference.Model(t, "keras_hand_keypoints"), "model.h5"))),
			must(fs.ReadFile(must(zip.NewReader(bytes.NewReader(archive), int64(len(archive)))), "model.weights.h5")))
	})
	t.Run("refusals", func(t *testing.T) {
		_, err := readAll(made("latest.h5"))
		wantError(t, err, "superblock version 3")
		_, err = readAll(made("ordered.h5"))
		wantError(t, err, "version-2 object headers")
		testRefusals(t, made("refused.h5"))
	})
}

// testAgreement has both sides read each file, and our writer's copy of it.
func testAgreement(t *testing.T, files ...[]byte) {
	args := []string{"dump"}
	var ours []map[string]string
	for _, file := range files {
		c := must(readAll(file))
		copied := written(t, &c.tree)
		for _, data := range [][]byte{file, copied} {
			path := filepath.Join(t.TempDir(), "file.h5")
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Fatal(err)
			}
			args = append(args, path)
		}
		ours = append(ours, c.values, must(readAll(copied)).values)
	}
	var theirs []map[string]string
	if err := json.Unmarshal(h5py(t, args...), &theirs); err != nil {
		t.Fatal(err)
	}
	for i := range ours {
		original := theirs[i&^1]
		if len(ours[i]) != len(original) || len(theirs[i]) != len(original) {
			t.Errorf("file %d: we read %d values and h5py %d, want %d", i, len(ours[i]), len(theirs[i]), len(original))
		}
		for key, want := range original {
			if ours[i][key] != want || theirs[i][key] != want {
				t.Errorf("file %d, %s: we read %.80q and h5py %.80q, want %.80q", i, key, ours[i][key], theirs[i][key], want)
			}
		}
	}
}

func testRefusals(t *testing.T, file []byte) {
	root := must(Open(bytes.NewReader(file), int64(len(file))))
	for path, feature := range map[string]string{
		"chunked": "chunked", "gzip": "compression", "unwritten": "never written", "outside": "external files",
		"soft": "soft links", "links/soft": "soft links", "links/external": "external links",
		"big_endian": "big-endian", "complex": "compound", "type": "named datatype", "typed": "named datatype",
		"virtual": "virtual datasets", "dense": "dense groups",
	} {
		o, err := root.Child(path)
		if err == nil {
			_, err = o.Read()
		}
		wantError(t, err, feature)
		wantError(t, err, "/"+path)
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%v is not ErrUnsupported", err)
		}
	}
	for path, text := range map[string]string{"loop": "cycle", "deep": "limit of 64", "diamonds": "too many links"} {
		wantError(t, must(root.Child(path)).Walk(func(*Object) error { return nil }), text)
	}
	fine := must(root.Child("fine"))
	if dtype, shape, err := fine.Describe(); fmt.Sprintf("%s %v %v", dtype, shape, err) != "float64 [4] <nil>" {
		t.Errorf("got %s %v, %v", dtype, shape, err)
	}
	_, err := fine.Attr("complex")
	wantError(t, err, "compound")
	if _, err := fine.Attr("absent"); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}

func TestCutShort(t *testing.T) {
	for _, file := range smallFiles(t) {
		for n := len(signature); n < len(file); n++ {
			if _, err := readAll(file[:n]); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("cut at %d: %v", n, err)
			}
		}
	}
}

func TestFalseClaims(t *testing.T) {
	original := smallFiles(t)[0]
	at := func(pattern string) uint64 { return uint64(bytes.Index(original, []byte(pattern))) }
	tree, continuation := at("TREE"), at("\x10\x00\x10\x00\x00\x00\x00\x00")
	for text, patch := range map[string]map[uint64]uint64{
		"a local heap claims":   {at("HEAP") + 8: 1 << 50},
		"a global heap claims":  {at("GCOL") + 8: 1 << 50},
		"but 24 are stored":     {at(string(appendAddresses(nil, 2, 3, 2, 3))): 1 << 40},
		"cycle or wrong levels": {tree: le.Uint64([]byte("TREE\x00\x01\x01\x00")), tree + 32: tree},
		"part of a cycle":       {continuation + 8: continuation, continuation + 16: 24},
	} {
		file := bytes.Clone(original)
		for offset, value := range patch {
			le.PutUint64(file[offset:], value)
		}
		_, err := readAll(file)
		wantError(t, err, text)
	}
}

func TestStream(t *testing.T) {
	a := Array{DType: "uint8", Shape: []int{3}, Data: []byte{7, 8, 9}}
	var whole, streamed Group
	whole.SetDataset("x", Dataset{Array: a})
	streamed.SetDataset("x", Dataset{Array: Array{DType: a.DType, Shape: a.Shape}, Stream: func(w io.Writer) error {
		_, err := w.Write(a.Data)
		return err
	}})
	if !bytes.Equal(written(t, &whole), written(t, &streamed)) {
		t.Error("a streamed dataset is written differently")
	}
}

func TestWriteRefuses(t *testing.T) {
	set := func(d Dataset) func(*Group) { return func(g *Group) { g.SetDataset("x", d) } }
	for text, fill := range map[string]func(*Group){
		"needs 4 bytes, but 0 came":   set(Dataset{Array: Array{DType: "float32"}}),
		"needs 8 bytes, but 0 came":   set(Dataset{Array: Array{DType: "int64"}, Stream: func(io.Writer) error { return nil }}),
		"needs 2 strings, but 0 came": set(Dataset{Array: Array{DType: String, Shape: []int{2}}}),
		`type "complex64"`:            set(Dataset{Array: Array{DType: "complex64"}}),
		"zero byte":                   set(Dataset{Array: Text("a\x00b")}),
		"not a valid name":            func(g *Group) { g.SetDataset("a/b", Dataset{Array: Text("")}) },
		"both a group and a dataset":  func(g *Group) { g.Group("x"); g.SetDataset("x", Dataset{}) },
		"limit of 64":                 func(g *Group) { g.Group(strings.Repeat("a/", 65)) },
		"limit is 65535": func(g *Group) {
			g.SetAttr("x", Array{DType: "int8", Shape: []int{1 << 16}, Data: make([]byte, 1<<16)})
		},
		"limit of 65000": func(g *Group) {
			for i := range maxMessages + 1 {
				g.Group(fmt.Sprint(i))
			}
		},
	} {
		var root Group
		fill(&root)
		wantError(t, Write(io.Discard, &root), text)
	}
}
