package redist

import (
	"context"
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

// A fetcher downloads a file into dir, under its pinned name.
type fetcher func(j job, pin pins.File, dir string) error

func remoteSource(j job, build pins.Build) (source, error) {
	if len(build.Wheels) == 0 {
		return source{}, fmt.Errorf("nothing is pinned for %s: install a library of your own with --from, or set %s",
			buildName(build), libEnv)
	}
	if p, ok := findPip(j.ctx); ok {
		return downloads(build.Wheels, p.fetch), nil
	}
	if err := j.ctx.Err(); err != nil {
		return source{}, err
	}
	if build.Archive.URL == "" {
		return source{}, fmt.Errorf("%s needs pip, and none of `python3 -m pip`, `pip3` and `pip` runs: install pip, or use --from",
			buildName(build))
	}
	return downloads([]pins.File{build.Archive}, fetchURL), nil
}

func downloads(files []pins.File, fetch fetcher) source {
	return source{origin: pinnedOrigin(files[0]), unpack: func(u *unpacker) error {
		for _, pin := range files {
			if err := downloadAndUnpack(u, pin, fetch); err != nil {
				return err
			}
		}
		return nil
	}}
}

func downloadAndUnpack(u *unpacker, pin pins.File, fetch fetcher) error {
	// Inside the staged install, a killed run's download is cleaned up with it.
	scratch, err := os.MkdirTemp(u.root.Name(), "download")
	if err != nil {
		return err
	}
	if err := fetch(u.job, pin, scratch); err != nil {
		return fmt.Errorf("downloading %s: %w", pin.Name, err)
	}
	path := filepath.Join(scratch, pin.Name)
	if err := verify(u.job, path, pin); err != nil {
		return err
	}
	if err := u.archive(path); err != nil {
		return err
	}
	return os.RemoveAll(scratch)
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
		return fmt.Errorf("%w; with pip installed the library comes from your package index, and --from takes a local copy", err)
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
