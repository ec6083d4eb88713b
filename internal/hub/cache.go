package hub

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
)

// A cache is one model's part of the cache. The package's comment has its layout.
type cache struct{ root, folder string }

func newCache(root, repo string) cache {
	return cache{root, "models--" + strings.ReplaceAll(repo, "/", "--")}
}

func (c cache) path(parts ...string) string {
	return filepath.Join(c.root, c.folder, filepath.FromSlash(strings.Join(parts, "/")))
}

func (c cache) snapshot(commit string) string { return c.path("snapshots", commit) }

// commitOf returns the commit at which the cache has files of a revision, or "".
func (c cache) commitOf(revision string) string {
	commit := revision
	if !commitPattern.MatchString(revision) {
		text, _ := os.ReadFile(c.path("refs", revision))
		commit = strings.TrimSpace(string(text))
	}
	if !commitPattern.MatchString(commit) || !exists(c.snapshot(commit)) {
		return ""
	}
	return commit
}

func (c cache) setCommit(revision, commit string) error {
	return atomicfs.WriteFile(c.path("refs", revision), func(w io.Writer) error {
		_, err := io.WriteString(w, commit)
		return err
	})
}

// knows reports whether a commit has a file, and whether the cache can tell.
func (c cache) knows(commit, name string) (has, known bool) {
	if exists(c.path(".no_exist", commit, name)) {
		return false, true
	}
	var tree struct {
		Version int `json:"format_version"`
		Files   map[string]struct{}
	}
	text, _ := os.ReadFile(c.path("trees", commit+".json"))
	if json.Unmarshal(text, &tree) != nil || tree.Version != 1 {
		return false, false
	}
	_, has = tree.Files[name]
	return has, true
}

// noteMissing only saves a later request, so it may fail.
func (c cache) noteMissing(commit, name string) {
	note := c.path(".no_exist", commit, name)
	if os.MkdirAll(filepath.Dir(note), fs.ModePerm) == nil {
		_ = os.WriteFile(note, nil, 0o666)
	}
}

// backupTag tells backup programs to skip a folder.
const backupTag = "Signature: 8a477f597d28d172789f06886806bc55\n"

// store makes link lead to the blob of that etag. If there is none yet, complete
// gets what an earlier download left, and must make it whole and verify it.
func (c cache) store(ctx context.Context, etag, link string, complete func(partial *os.File) error) error {
	lock, err := atomicfs.Lock(ctx, filepath.Join(c.root, ".locks", c.folder, etag+".lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if exists(link) {
		return nil
	}
	if tag := filepath.Join(c.root, "CACHEDIR.TAG"); !exists(tag) {
		_ = os.WriteFile(tag, []byte(backupTag), 0o666)
	}
	blob := c.path("blobs", etag)
	if !exists(blob) {
		if err := writeBlob(blob, complete); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(link), fs.ModePerm); err != nil {
		return err
	}
	target, err := filepath.Rel(filepath.Dir(link), blob)
	if err != nil {
		return err
	}
	_ = os.Remove(link) // It may lead to a blob that was deleted.
	if os.Symlink(target, link) == nil {
		return nil
	}
	return copyFile(link, blob) // Some file systems have no links.
}

func writeBlob(blob string, complete func(*os.File) error) error {
	if err := os.MkdirAll(filepath.Dir(blob), fs.ModePerm); err != nil {
		return err
	}
	partial, err := os.OpenFile(blob+".incomplete", os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer partial.Close()
	if err := complete(partial); err != nil {
		if info, _ := partial.Stat(); info != nil && info.Size() == 0 {
			_ = os.Remove(partial.Name())
		}
		return err
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	return os.Rename(partial.Name(), blob)
}

func copyFile(to, from string) error {
	return atomicfs.WriteFile(to, func(w io.Writer) error {
		f, err := os.Open(from)
		if err != nil {
			return err
		}
		defer f.Close()
		_, err = io.Copy(w, f)
		return err
	})
}
