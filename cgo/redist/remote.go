package redist

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/tfgopher/tfgopher/third_party/pins"
)

const maxArchiveBytes = 2 << 30

var maxSilence = time.Minute

// A provider downloads a pinned file into scratch, has it verified, and unpacks it.
type provider func(u *unpacker, pin pins.File, scratch string) error

// A toolbox finds the way to download wheels, once for all the parts of an install.
type toolbox struct {
	client provider
	err    error
	dir    string // holds what was fetched for that
}

func (t *toolbox) packageClient(j job) (provider, error) {
	if t.client == nil && t.err == nil {
		t.client, t.err = t.findClient(j)
	}
	return t.client, t.err
}

func (t *toolbox) findClient(j job) (client provider, err error) {
	if p, ok := findPip(j.ctx); ok {
		return verifying(p.fetch), nil
	}
	if hasUV(j.ctx) {
		return unpackWithUV, nil
	}
	if t.dir, err = os.MkdirTemp("", "tfgopher"); err != nil {
		return nil, err
	}
	p, err := borrowPip(j, t.dir)
	return verifying(p.fetch), err
}

func (t *toolbox) close() { _ = os.RemoveAll(t.dir) }

// remoteSource chooses how to download TensorFlow.
func remoteSource(j job, build pins.Build) (source, error) {
	if len(build.Wheels) == 0 {
		return source{}, fmt.Errorf("nothing is pinned for %s: install a library of your own with --from, or set %s",
			buildName(build), libEnv)
	}
	client, err := j.tools.packageClient(j)
	switch {
	case err == nil:
		return downloads(build.Wheels, client), nil
	case j.ctx.Err() != nil:
		return source{}, j.ctx.Err()
	case build.Archive.URL == "":
		return source{}, fmt.Errorf("%s needs pip or uv, and neither runs (%w): install pip, or use --from", buildName(build), err)
	}
	j.step(fmt.Sprintf("taking the older C archive, since neither pip nor uv runs (%v)", err), 0)
	return downloads([]pins.File{build.Archive}, verifying(fetchURL)), nil
}

func downloads(files []pins.File, provide provider) source {
	return source{origin: pinnedOrigin(files[0]), unpack: func(u *unpacker) error {
		for _, pin := range files {
			// Inside the staged install, a killed run's download is cleaned up with it.
			scratch, err := os.MkdirTemp(u.root.Name(), "download")
			if err != nil {
				return err
			}
			if err := errors.Join(provide(u, pin, scratch), os.RemoveAll(scratch)); err != nil {
				return err
			}
		}
		return nil
	}}
}

// verifying makes a provider of a function that downloads a file into dir, under its pinned name.
func verifying(fetch func(j job, pin pins.File, dir string) error) provider {
	return func(u *unpacker, pin pins.File, scratch string) error {
		if err := fetch(u.job, pin, scratch); err != nil {
			return fmt.Errorf("downloading %s: %w", pin.Name, err)
		}
		path := filepath.Join(scratch, pin.Name)
		if err := verify(u.job, path, pin); err != nil {
			return err
		}
		return u.archive(path)
	}
}

func fetchURL(j job, pin pins.File, dir string) error {
	ctx, cancel := context.WithCancelCause(j.ctx)
	defer cancel(nil)
	silence := time.AfterFunc(maxSilence, func() { cancel(fmt.Errorf("the server sent nothing for %v", maxSilence)) })
	defer silence.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, pin.URL, nil)
	if err != nil {
		return err
	}
	// Otherwise net/http may decompress the archive, and change its digest.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("%w; with pip or uv installed the library comes from your package index, and --from takes a local copy", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", pin.URL, response.Status)
	}
	if response.ContentLength > maxArchiveBytes {
		return fmt.Errorf("the server offers %d bytes, and the limit is %d", response.ContentLength, int64(maxArchiveBytes))
	}

	f, err := os.Create(filepath.Join(dir, pin.Name))
	if err != nil {
		return err
	}
	defer f.Close()
	body := readerFunc(func(p []byte) (int, error) {
		silence.Reset(maxSilence)
		return response.Body.Read(p)
	})
	m := j.step("downloading "+pin.Name, max(response.ContentLength, 0))
	// A longer body is cut short here, and then fails its digest.
	if _, err := io.Copy(f, m.watch(io.LimitReader(body, maxArchiveBytes))); err != nil {
		return err
	}
	return f.Close()
}
