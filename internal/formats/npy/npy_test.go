package npy

import (
	"archive/zip"
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
)

func ExampleFile_Rows() {
	file := written(Array{DType: "uint8", Shape: []int{3, 2}, Data: []byte{1, 2, 3, 4, 5, 6}})
	rows := must(must(fromBytes(file)).Rows(1, 2))
	fmt.Printf("%s %v %d\n", rows.DType, rows.Shape, rows.Data)
	// Output: uint8 [2 2] [3 4 5 6]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func written(a Array) []byte {
	var b bytes.Buffer
	return must(&b, Write(&b, a)).Bytes()
}

func archived(arrays map[string]Array) []byte {
	var b bytes.Buffer
	return must(&b, WriteArchive(&b, arrays)).Bytes()
}

func fromBytes(b []byte) (*File, error) { return NewFile("x.npy", bytes.NewReader(b), int64(len(b))) }

func withHeader(text, data string) []byte {
	return append(le.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text))), text+data...)
}

func describe(a Array) string {
	items := make([]string, len(a.Strings))
	for i, s := range a.Strings {
		items[i] = hex.EncodeToString([]byte(s))
	}
	return fmt.Sprintf("%s %v %x%s", a.DType, a.Shape, a.Data, strings.Join(items, ","))
}

// inPieces reads a file as three runs of rows, and joins them.
func inPieces(f *File) Array {
	a := Array{DType: f.DType(), Shape: f.Shape()}
	cuts := []int{0, a.Shape[0] / 4, a.Shape[0] - a.Shape[0]/4, a.Shape[0]}
	for i := range 3 {
		rows := must(f.Rows(cuts[i], cuts[i+1]-cuts[i]))
		a.Data, a.Strings = append(a.Data, rows.Data...), append(a.Strings, rows.Strings...)
	}
	return a
}

func numpy(t *testing.T, command, dir string) (described map[string]string) {
	cmd := exec.CommandContext(t.Context(), reference.Python(t), "testdata/arrays.py", command, dir)
	cmd.Stderr = t.Output()
	if err := json.Unmarshal(must(cmd.Output()), &described); err != nil || len(described) == 0 {
		t.Fatalf("no arrays came: %v", err)
	}
	return described
}

var wantError = expect.Error

func TestWithNumPy(t *testing.T) {
	dir := t.TempDir()
	want := numpy(t, "make", dir)
	stored, deflated := must(OpenArchive(filepath.Join(dir, "stored.npz"))), must(OpenArchive(filepath.Join(dir, "deflated.npz")))
	arrays := map[string]Array{}
	for _, name := range stored.Names() {
		f := must(Open(filepath.Join(dir, name+".npy")))
		arrays[name] = must(f.Read())
		ways := map[string]Array{"file": arrays[name], "stored": must(stored.Read(name)), "deflated": must(deflated.Read(name))}
		if len(f.Shape()) > 0 {
			ways["rows"] = inPieces(f)
		}
		for way, a := range ways {
			if got := describe(a); got != want[name] {
				t.Errorf("%s, %s: got %s, want %s", name, way, got, want[name])
			}
		}
		must(0, f.Close())
	}
	if !bytes.Equal(must(deflated.Read("zeros")).Data, make([]byte, 8<<20)) {
		t.Error("highly compressed zeros were misread")
	}
	must(0, errors.Join(stored.Close(), deflated.Close()))
	must(0, os.WriteFile(filepath.Join(dir, "go.npz"), archived(arrays), 0o600))
	if got := numpy(t, "check", dir); !maps.Equal(got, want) {
		t.Errorf("NumPy read %v, want %v", got, want)
	}
	for name, text := range map[string]string{
		"pickled.npy": "pickled Python objects", "structured.npy": "structured records", "dates.npy": "element: dates",
		"stored.npz": "the file is a zip archive", "absent.npy": "does not exist", ".": "this is a folder",
	} {
		_, err := Open(filepath.Join(dir, name))
		wantError(t, err, text)
	}
}

func TestDamagedFiles(t *testing.T) {
	shaped := func(descr, shape, data string) []byte {
		return withHeader("{'descr': '"+descr+"', 'fortran_order': False, 'shape': "+shape+"}", data)
	}
	for text, file := range map[string][]byte{
		"is empty":           nil,
		"signature":          []byte("1,2\n"),
		"version 4.0":        []byte(magic + "\x04\x00"),
		"limit is 65536":     []byte(magic + "\x02\x00\xff\xff\xff\xff"),
		"header is damaged":  shaped("<f4", "(-1,)", ""),
		"cut short":          shaped("<f4", "(1000000000000,)", ""),
		"too large":          shaped("<f4", "(4294967296, 4294967296)", ""),
		"2 follow":           shaped("|u1", "(1,)", "ab"),
		`element: "U0"`:      shaped("<U0", "(1000000000000,)", ""),
		"65 dimensions":      shaped("|u1", "("+strings.Repeat("1,", 65)+")", "a"),
		"not a Unicode char": shaped("<U1", "()", "\xff\xff\xff\xff"),
	} {
		f, err := fromBytes(file)
		if err == nil {
			_, err = f.Read()
		}
		wantError(t, err, text)
		wantError(t, err, "x.npy: ")
	}
	whole := written(Array{DType: "int16", Shape: []int{2}, Data: []byte{1, 2, 3, 4}})
	for n := 1; n < len(whole); n++ {
		_, err := fromBytes(whole[:n])
		wantError(t, err, "cut short")
	}
	_, err := must(fromBytes(whole)).Rows(1, 2)
	wantError(t, err, "cannot read 2 rows from row 1 of 2")
}

func TestDamagedArchives(t *testing.T) {
	a := Array{DType: "uint8", Shape: []int{4}, Data: []byte("data")}
	whole := archived(map[string]Array{"x": a})
	var liar bytes.Buffer
	w, head := zip.NewWriter(&liar), encodeHeader("u1", []int{1 << 40})
	entry := must(w.CreateRaw(&zip.FileHeader{Name: "x.npy", CompressedSize64: uint64(len(head)), UncompressedSize64: uint64(len(head)) + 1<<40}))
	must(entry.Write(head))
	must(0, w.Close())
	for text, file := range map[string][]byte{
		"cut short":           whole[:len(whole)-30],
		"checksum":            bytes.Replace(whole, []byte("data"), []byte("date"), 1),
		"is a NumPy .npy":     written(a),
		`there are ["y"]`:     archived(map[string]Array{"y": a}),
		"holds no .npy file":  bytes.ReplaceAll(whole, []byte("x.npy"), []byte("x.txt")),
		"claims 109951162790": liar.Bytes(),
	} {
		z, err := NewArchive("x.npz", bytes.NewReader(file), int64(len(file)))
		if err == nil {
			_, err = z.Read("x")
		}
		wantError(t, err, text)
	}
}

// ramp is a file of any size that is nowhere stored: a header, then bytes that
// equal their offset in the data, modulo 251.
type ramp []byte

func (r ramp) ReadAt(p []byte, offset int64) (int, error) {
	for i := range p {
		at := int(offset) + i
		if p[i] = byte((at - len(r)) % 251); at < len(r) {
			p[i] = r[at]
		}
	}
	return len(p), nil
}

func TestRowsOfAFileLargerThanMemory(t *testing.T) {
	const rows, last = 1 << 45, 1<<45 - 1
	for order, want := range map[string][]byte{
		"False": {2 * last % 251, (2*last + 1) % 251},
		"True":  {last % 251, (rows + last) % 251},
	} {
		r := ramp(withHeader(fmt.Sprintf("{'descr': '|u1', 'fortran_order': %s, 'shape': (%d, 2)}", order, rows), ""))
		if got := must(must(NewFile("x.npy", r, int64(len(r))+2*rows)).Rows(last, 1)).Data; !bytes.Equal(got, want) {
			t.Errorf("fortran_order %s: got %v, want %v", order, got, want)
		}
	}
}

func TestWriteRefuses(t *testing.T) {
	for text, a := range map[string]Array{
		"needs 4 bytes":   {DType: "float32"},
		"needs 2 strings": {DType: Bytes, Shape: []int{2}},
		`"bfloat16"`:      {DType: "bfloat16"},
		"last zero byte":  {DType: Bytes, Strings: []string{"a\x00"}},
		"not UTF-8":       {DType: Unicode, Strings: []string{"\xff"}},
	} {
		wantError(t, Write(io.Discard, a), text)
	}
}

// FuzzRead checks that an array that can be read is the same in pieces, and
// after it is written again.
func FuzzRead(f *testing.F) {
	f.Add(withHeader("{'descr': '>i2', 'fortran_order': True, 'shape': (4, 1, 2), }", "0123456789abcdef"))
	f.Add(withHeader(`{"shape": (2L,), "descr": "|S2", "fortran_order": False}`, "a\x00bc"))
	f.Add(written(Array{DType: Unicode, Strings: []string{"é"}}))
	f.Add(archived(map[string]Array{"x": {DType: "bool", Shape: []int{2}, Data: []byte{0, 1}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		same := func(a, b Array) {
			if describe(a) != describe(b) {
				t.Fatalf("read %s, then %s", describe(a), describe(b))
			}
		}
		if z, err := NewArchive("x.npz", bytes.NewReader(data), int64(len(data))); err == nil {
			for _, name := range z.Names() {
				if a, err := z.Read(name); err == nil {
					same(a, must(must(fromBytes(written(a))).Read()))
				}
			}
		}
		file, err := fromBytes(data)
		if err != nil {
			return
		}
		if a, err := file.Read(); err == nil {
			same(a, must(must(fromBytes(written(a))).Read()))
			if len(a.Shape) > 0 {
				same(a, inPieces(file))
			}
		}
	})
}
