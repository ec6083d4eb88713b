package hdf5

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
)

// contents is a file read whole: described as testdata/h5.py does, and as a
// tree that can be written again.
type contents struct {
	values map[string]string
	tree   Group
}

func describe(a Array) string {
	items := make([]string, len(a.Strings))
	for i, s := range a.Strings {
		items[i] = hex.EncodeToString([]byte(s))
	}
	return fmt.Sprintf("%s %v %x%s", a.DType, a.Shape, a.Data, strings.Join(items, ","))
}

func readAll(file []byte) (*contents, error) {
	root, err := Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	c := &contents{values: map[string]string{}}
	return c, root.Walk(func(o *Object) (err error) {
		attrs := map[string]Array{}
		for _, name := range o.Attrs() {
			if attrs[name], err = o.Attr(name); err != nil {
				return err
			}
			c.values[o.Path()+"@"+name] = describe(attrs[name])
		}
		if o.IsGroup() {
			c.values[o.Path()], c.tree.Group(o.Path()).attrs = "group", attrs
			return nil
		}
		a, err := o.Read()
		c.values[o.Path()] = describe(a)
		c.tree.Group(o.parent.Path()).SetDataset(o.name, Dataset{Array: a, Attrs: attrs})
		return err
	})
}

// smallFiles returns the result of "h5.py seed", and our writer's copy of it.
func smallFiles(t testing.TB) [][]byte {
	file, err := os.ReadFile("testdata/small.h5")
	if err != nil {
		t.Fatal(err)
	}
	c, err := readAll(file)
	if err != nil {
		t.Fatal(err)
	}
	return [][]byte{file, written(t, &c.tree)}
}

func written(t testing.TB, root *Group) []byte {
	var b bytes.Buffer
	if err := Write(&b, root); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

// FuzzRead checks that reading ends without a panic, and that whatever can be
// read and written again is then read the same.
func FuzzRead(f *testing.F) {
	for _, file := range smallFiles(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		first, err := readAll(file)
		var again bytes.Buffer
		if err != nil || Write(&again, &first.tree) != nil {
			return
		}
		second, err := readAll(again.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		if !maps.Equal(first.values, second.values) {
			t.Fatalf("read %v, then %v", first.values, second.values)
		}
	})
}
