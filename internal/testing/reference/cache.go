package reference

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

// cacheDir holds one file for each answer. It is empty if there is to be no cache.
var cacheDir = func() string {
	dir := os.Getenv("TFGOPHER_TEST_CACHE")
	if user, err := os.UserCacheDir(); dir == "" && err == nil {
		return filepath.Join(user, "tfgopher", "reference-answers")
	}
	if dir == "off" {
		return ""
	}
	return dir
}()

// A .keras file holds the time of saving, and would be a new input in every run.
func init() { _ = os.Setenv("SOURCE_DATE_EPOCH", "1700000000") }

// An entry is all that a call leaves behind. It names folders by their placeholders.
type entry struct {
	Answer  []byte
	Written files
}

// cachedAnswer answers from the cache, or else asks Python and keeps what can be replayed.
func cachedAnswer(t testing.TB, r request) json.RawMessage {
	t.Helper()
	installation, err := describeInstallation()
	expect.NoError(t, err)
	// In an empty folder, a relative path, which the key would miss, finds nothing.
	r.Dir, err = os.MkdirTemp("", "reference")
	expect.NoError(t, err)
	defer func() { _ = os.RemoveAll(r.Dir) }()

	if cacheDir == "" {
		return execute(t, r)
	}
	folders, foldersErr := foldersOf(r.paths)
	before, filesErr := folders.read()
	sources, sourcesErr := scriptSources(r.Script)
	if err := errors.Join(foldersErr, filesErr, sourcesErr); err != nil {
		t.Logf("the answer of %s is not cached: %v", r.Function, err)
		return execute(t, r)
	}
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %q %q %q %q %q", installation, driver, sources, r.Function, folders.hide(r.Args), before.digests())
	path := filepath.Join(cacheDir, hex.EncodeToString(hash.Sum(nil)))
	if e, err := readEntry(path); err == nil {
		expect.NoError(t, folders.write(e.Written))
		return folders.reveal(e.Answer)
	}

	t.Logf("the cache has no answer of %s for these inputs", r.Function)
	answer := execute(t, r)
	written, err := folders.writtenSince(before)
	if err == nil {
		err = writeEntry(path, entry{folders.hide(answer), written})
	}
	if err != nil {
		t.Logf("the answer of %s is not cached: %v", r.Function, err)
	}
	return answer
}

func readEntry(path string) (e entry, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return e, err
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // marks it as used, for trimCache
	return e, gob.NewDecoder(bytes.NewReader(content)).Decode(&e)
}

// writeEntry renames a whole file into place, since test binaries share the cache.
func writeEntry(path string, e entry) error {
	if err := os.MkdirAll(cacheDir, 0o755); err != nil {
		return err
	}
	trimOnce.Do(func() { trimCache(1 << 30) })
	file, err := os.CreateTemp(cacheDir, "partial")
	if err != nil {
		return err
	}
	if err := errors.Join(gob.NewEncoder(file).Encode(e), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

var trimOnce sync.Once

// trimCache removes the entries that were used longest ago, until the rest fit in room bytes.
func trimCache(room int64) {
	const leastSize = 32 << 10 // so that the number of files is bounded too
	listed, _ := os.ReadDir(cacheDir)
	var entries []fs.FileInfo
	for _, file := range listed {
		_, err := hex.DecodeString(file.Name())
		if info, infoErr := file.Info(); cmp.Or(err, infoErr) == nil && len(file.Name()) == 2*sha256.Size {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, e := range entries {
		if room -= max(e.Size(), leastSize); room < 0 {
			_ = os.Remove(filepath.Join(cacheDir, e.Name()))
		}
	}
}
