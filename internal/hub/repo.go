package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/tfgopher/tfgopher/internal/formats/shardindex"
)

// A Repo is the files of one model, at one commit. It is not safe for concurrent use.
type Repo struct {
	source string
	dir    string

	// The rest is for a model on the hub.
	cache   cache
	commit  string
	client  *client // nil when only the cache is used
	cutOff  error   // why that is so
	stumble error   // why a file that the hub may have could not be fetched
}

// Use calls load with the files of source, which is a folder or a name on the hub.
// Downloads are shown on progress, or if that is nil on the standard error.
//
// A revision moves to a new commit in the cache only once load has succeeded with it.
// If the hub fails and the cache has the model, load gets that, perhaps in a second call.
func Use(ctx context.Context, source string, progress io.Writer, load func(*Repo) error) error {
	if !IsName(source) {
		if info, err := os.Stat(source); err != nil {
			return SuggestName(source, err)
		} else if !info.IsDir() {
			return fmt.Errorf("%s is a file: give the model's folder, which has its config.json", source)
		}
		return load(&Repo{source: source, dir: source})
	}
	name, revision, err := parseName(source)
	if err != nil {
		return err
	}
	s, err := readSettings()
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	cache := newCache(s.cache, name)
	cached := cache.commitOf(revision)
	at := func(commit string, c *client, cutOff error) *Repo {
		return &Repo{source: source, dir: cache.snapshot(commit), cache: cache, commit: commit, client: c, cutOff: cutOff}
	}
	if s.offline {
		cutOff := errors.New("HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set")
		if cached == "" {
			return missingError{fmt.Errorf("%s is not in the cache at %s, and %w", source, s.cache, cutOff)}
		}
		return load(at(cached, nil, cutOff))
	}

	c := newClient(s, name, progress)
	defer c.close()
	commit, failure := c.resolve(ctx, revision, cached != "")
	if err = failure; err != nil {
		err = fmt.Errorf("%s: %w", source, err)
	} else {
		repo := at(commit, c, nil)
		if err = load(repo); err == nil {
			if commit != revision && commit != cached {
				_ = cache.setCommit(revision, commit) // A cache that is read-only still serves.
			}
			return nil
		}
		failure = repo.stumble
	}
	if failure == nil || cached == "" || ctx.Err() != nil {
		return err
	}
	c.display.note(fmt.Sprintf("using the cached copy of %s: %v", source, failure))
	return load(at(cached, nil, failure))
}

// updatePatience is how long a start waits to hear of a newer commit than the one in the cache.
var updatePatience = 2 * time.Second

// A missingError says that a file or model is not there.
type missingError struct{ error }

func (missingError) Is(target error) bool { return target == fs.ErrNotExist }

// Dir returns the folder in which the files are, or will be once they are asked for.
func (r *Repo) Dir() string { return r.dir }

// Commit returns the commit of a model on the hub, and "" for a folder.
func (r *Repo) Commit() string { return r.commit }

// File returns the path of the file with that slash-separated name, which it downloads if need be.
// The error matches [fs.ErrNotExist] if the model has no such file. Without the hub, so does that for
// a file which the cache knows nothing of, as in Python.
func (r *Repo) File(ctx context.Context, name string) (string, error) {
	if err := checkFileName(name); err != nil {
		return "", fmt.Errorf("%s: %w", r.source, err)
	}
	file := r.path(name)
	switch info, err := os.Stat(file); {
	case err == nil && !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", file)
	case err == nil:
		return file, nil
	case !errors.Is(err, fs.ErrNotExist):
		return "", err
	}
	missing := missingError{fmt.Errorf("%s has no file %s", r.source, name)}
	if r.commit == "" {
		return "", missing
	}
	exists, known := r.cache.knows(r.commit, name)
	if known && !exists {
		return "", missing
	}
	if r.client == nil {
		err := fmt.Errorf("%s: %s is not in the cache, and %w", r.source, name, r.cutOff)
		if !known {
			err = missingError{err}
		}
		return "", err
	}
	switch err := r.fetch(ctx, name); {
	case errors.Is(err, errNoFile):
		return "", missing
	case err != nil:
		r.stumble = fmt.Errorf("downloading %s failed: %w", name, err)
		if ctx.Err() != nil {
			return "", fmt.Errorf("%s: %w", r.source, ctx.Err())
		}
		return "", fmt.Errorf("%s: %v", r.source, r.stumble) // Not wrapped: a cache folder that is missing is no missing file.
	}
	return file, nil
}

func (r *Repo) path(name string) string { return filepath.Join(r.dir, filepath.FromSlash(name)) }

func (r *Repo) fetch(ctx context.Context, name string) error {
	remote, err := r.client.describe(ctx, r.commit, name)
	// A mirror also answers 404 for weights that it does not have yet.
	if errors.Is(err, errNoFile) && (remote.commit != "" || !holdsWeights(name)) {
		r.cache.noteMissing(r.commit, name)
	}
	if err != nil {
		return err
	}
	return r.cache.store(ctx, remote.etag, r.path(name), func(partial *os.File) error { return r.client.download(ctx, remote, partial) })
}

// ReadFile returns the content of [Repo.File], for a file that is not weights.
func (r *Repo) ReadFile(ctx context.Context, name string) ([]byte, error) {
	file, err := r.File(ctx, name)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(file); err == nil && info.Size() > maxSmallFile {
		return nil, fmt.Errorf("%s: %w", file, tooLarge(info.Size()))
	}
	return os.ReadFile(file)
}

// Weights returns the path for safetensors.Open of the weights in a subfolder, or for "" at the top.
// It downloads model.safetensors, or else the index and all of its shards.
func (r *Repo) Weights(ctx context.Context, folder string) (string, error) {
	whole := path.Join(folder, "model.safetensors")
	index := whole + shardindex.Suffix
	if err := checkFileName(whole); err != nil {
		return "", fmt.Errorf("%s: %w", r.source, err)
	}
	var noWhole error
	if exists(r.path(whole)) || !exists(r.path(index)) {
		file, err := r.File(ctx, whole)
		if noWhole = err; !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	file, err := r.File(ctx, index)
	if errors.Is(err, fs.ErrNotExist) && noWhole != nil {
		if r.cutOff != nil {
			return "", noWhole
		}
		return "", fmt.Errorf("%w; weights in a pickle, such as pytorch_model.bin, are never loaded, since they can run code: save them as safetensors", noWhole)
	}
	if err != nil {
		return "", err
	}
	shards, err := shardindex.Read(file)
	if err != nil {
		return "", err
	}
	for _, shard := range shards.Shards() {
		if _, err := r.File(ctx, path.Join(folder, shard)); err != nil {
			return "", err
		}
	}
	return file, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
