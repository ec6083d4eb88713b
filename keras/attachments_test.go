package keras_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
)

func TestAttachmentsTravelWithTheModel(t *testing.T) {
	model, dir := regression(t, keras.Input(2), &layers.Dense{Units: 1}), t.TempDir()
	content := []byte("cat\ndog\n")
	check(t, model.Attach("head/labels.txt", content))
	check(t, model.Attach("empty", []byte{}))
	check(t, model.Attach("gone", content))
	check(t, model.Attach("gone", nil))
	clear(content)

	check(t, model.Save(t.Context(), filepath.Join(dir, "m.keras")))
	loaded, err := keras.Load(t.Context(), filepath.Join(dir, "m.keras"))
	check(t, err)
	defer loaded.Close()
	export := filepath.Join(dir, "export")
	check(t, loaded.Export(t.Context(), export))
	saved, err := saving.Load(t.Context(), export)
	check(t, err)
	defer saved.Close()
	copied, err := saving.LoadFS(t.Context(), notOnDisk{os.DirFS(export)}, saving.LoadOptions{})
	check(t, err)
	defer copied.Close()
	check(t, os.RemoveAll(export))

	for _, holder := range []interface {
		Attachment(string) ([]byte, bool)
		AttachmentNames() []string
	}{model, loaded, saved, copied} {
		first, _ := holder.Attachment("head/labels.txt")
		clear(first)
		got, _ := holder.Attachment("head/labels.txt")
		_, gone := holder.Attachment("gone")
		if names := holder.AttachmentNames(); string(got) != "cat\ndog\n" || gone || !slices.Equal(names, []string{"empty", "head/labels.txt"}) {
			t.Errorf("%T has %q, with the labels %q", holder, names, got)
		}
	}
}

// notOnDisk hides that its files are real, so that LoadFS copies them.
type notOnDisk struct{ fsys fs.FS }

func (f notOnDisk) Open(name string) (fs.File, error) {
	file, err := f.fsys.Open(name)
	if err != nil {
		return nil, err
	}
	return struct{ fs.ReadDirFile }{file.(fs.ReadDirFile)}, nil
}

func TestAttachmentsStayInTheirFolderAndAreBounded(t *testing.T) {
	model, path := regression(t, keras.Input(2), &layers.Dense{Units: 1}), filepath.Join(t.TempDir(), "m.keras")
	for _, name := range []string{"", ".", "..", "../a", "a/../../b", "/a", "a/", `a\b`, "C:a", "a\n", strings.Repeat("a", 201)} {
		expect.OneLine(t, model.Attach(name, []byte("x")), "cannot name an attachment")
	}
	check(t, model.Attach("a/b", []byte("x")))
	for _, name := range []string{"a", "A/B", "a/b/c"} {
		expect.OneLine(t, model.Attach(name, []byte("x")), "cannot both be files")
	}
	expect.OneLine(t, model.Attach("large", make([]byte, 256<<20)), "256 MiB")
	for i := range 255 {
		check(t, model.Attach(fmt.Sprint(i), []byte("x")))
	}
	expect.OneLine(t, model.Attach("more", []byte("x")), "at most 256")

	check(t, model.Save(t.Context(), path))
	members := fixture.Unzip(t, fixture.ReadFile(t, path))
	members["attachments/../../escape"] = []byte("x")
	delete(members, "attachments/0")
	check(t, os.WriteFile(path, fixture.Zip(t, members), 0o600))
	expect.OneLine(t, errorOf(keras.Load(t.Context(), path)), "../../escape", "cannot name an attachment")
}
