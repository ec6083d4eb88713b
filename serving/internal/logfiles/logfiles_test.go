package logfiles

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

func TestFilesAreBoundedAndOnlyOurOwnAreDeleted(t *testing.T) {
	const framing, most = 16, 16000
	root := t.TempDir()
	dir, w := filepath.Join(root, "m"), NewWriter(root, "m", 5, most)
	defer w.Close()
	expect.NoError(t, os.Mkdir(dir, 0o700))
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "0.tfrecord"), make([]byte, 2*most), 0o600))
	sizes := func() (all []int64, total int64) {
		paths, err := List(dir)
		expect.NoError(t, err)
		for _, path := range paths {
			info, err := os.Stat(path)
			expect.NoError(t, err)
			all, total = append(all, info.Size()), total+info.Size()
		}
		return all, total
	}
	for range 11 {
		expect.NoError(t, w.Write(nil))
	}
	if all, _ := sizes(); len(all) != 3 || all[0] != 5*framing {
		t.Errorf("eleven records make files of %v bytes", all)
	}
	for i := range 200 {
		expect.NoError(t, w.Write(make([]byte, i*i%1500)))
		if _, total := sizes(); total > most || i > 100 && total < most*3/4 {
			t.Fatalf("after record %d, the files take %d bytes", i, total)
		}
	}
	expect.Error(t, w.Write(make([]byte, most)), "the whole log may take 16000")
	expect.NoError(t, os.Remove(filepath.Join(dir, "0.tfrecord")))

	// Someone collects the files.
	expect.NoError(t, w.Write(nil))
	expect.NoError(t, os.RemoveAll(dir))
	expect.NoError(t, w.Write(nil))
	if _, total := sizes(); total != framing {
		t.Errorf("a new folder has %d bytes", total)
	}
}
