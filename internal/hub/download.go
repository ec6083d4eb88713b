package hub

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"net/http"
	"os"
	"strings"
	"time"
)

// maxSmallFile bounds the files that are read into memory whole: all but weights.
const maxSmallFile = 256 << 20

func tooLarge(size int64) error {
	return fmt.Errorf("it has at least %d bytes, and the limit for a file that is not weights is %d", size, maxSmallFile)
}

var errCorrupt = errors.New("what arrived does not have the size and digest that the hub states")

// download completes partial, which is opened for appending, and verifies it.
func (c *client) download(ctx context.Context, f remoteFile, partial *os.File) error {
	for {
		resumed, err := partial.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
		// Only a digest can show that an earlier run left the start of the same file.
		if resumed > 0 && f.digest() == nil {
			err = errCorrupt
		} else if err = c.receiveAll(ctx, f, partial, resumed); err == nil {
			err = f.verify(partial)
		}
		if !errors.Is(err, errCorrupt) {
			return err
		}
		if truncErr := partial.Truncate(0); resumed == 0 || truncErr != nil {
			return errors.Join(err, truncErr)
		}
	}
}

func (c *client) receiveAll(ctx context.Context, f remoteFile, partial *os.File, furthest int64) error {
	meter := c.display.begin(c.repo+"/"+f.name, f.size)
	defer meter.end()
	return persist(ctx, func() (bool, error) {
		err := c.receive(ctx, f, partial, meter)
		size, _ := partial.Seek(0, io.SeekEnd)
		advanced := size > furthest
		furthest = max(furthest, size)
		return advanced, err
	})
}

// receive makes one request, for what partial lacks.
func (c *client) receive(ctx context.Context, f remoteFile, partial *os.File, meter meter) error {
	have, err := partial.Seek(0, io.SeekEnd)
	if err != nil || f.size >= 0 && have >= f.size {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(c.silence, func() { cancel(fmt.Errorf("it sent nothing for %v", c.silence)) })
	defer silence.Stop()

	header := http.Header{}
	if have > 0 {
		header.Set("Range", fmt.Sprintf("bytes=%d-", have))
	}
	response, err := c.send(ctx, http.MethodGet, f.address, header, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		have, err = 0, partial.Truncate(0)
	case http.StatusPartialContent:
		if !strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", have)) {
			err = errCorrupt
		}
	case http.StatusRequestedRangeNotSatisfiable:
		err = errCorrupt
	case http.StatusNotFound:
		err = errors.New("the hub lists it, but answers 404 Not Found")
	default:
		err = c.refusal(response)
	}

	for buffer := make([]byte, 256<<10); err == nil; {
		n, readErr := response.Body.Read(buffer)
		switch have += int64(n); {
		case f.size >= 0 && have > f.size:
			return errCorrupt
		case have > maxSmallFile && !holdsWeights(f.name):
			return errors.Join(tooLarge(have), partial.Truncate(0))
		}
		if _, err := partial.Write(buffer[:n]); err != nil {
			return err
		}
		meter.show(have)
		silence.Reset(c.silence)
		if errors.Is(readErr, io.EOF) && have >= f.size {
			return nil
		}
		if readErr != nil {
			err = passingError{fmt.Errorf("the connection to the hub broke after %d bytes: %w", have, cmp.Or(context.Cause(ctx), readErr))}
		}
	}
	return err
}

// digest returns the hash function of which the file's ETag is a value, or nil for a mirror that has other ETags.
func (f remoteFile) digest() hash.Hash {
	switch sum, err := hex.DecodeString(f.etag); {
	case err == nil && len(sum) == sha1.Size:
		return sha1.New()
	case err == nil && len(sum) == sha256.Size:
		return sha256.New()
	}
	return nil
}

func (f remoteFile) verify(file *os.File) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if f.size >= 0 && size != f.size {
		return errCorrupt
	}
	digest := f.digest()
	if digest == nil {
		return nil
	}
	// A large file has the digest of its content, and a small one that of its object in Git.
	for _, prefix := range []string{"", fmt.Sprintf("blob %d\x00", size)} {
		digest.Reset()
		if _, err := io.Copy(digest, io.MultiReader(strings.NewReader(prefix), io.NewSectionReader(file, 0, math.MaxInt64))); err != nil {
			return err
		}
		if strings.EqualFold(hex.EncodeToString(digest.Sum(nil)), f.etag) {
			return nil
		}
	}
	return errCorrupt
}
