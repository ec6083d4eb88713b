package tests

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/tf/data"
)

// wantOneMessage checks that err is one line of moderate length, with all of the parts.
func wantOneMessage(t *testing.T, err error, parts ...string) {
	t.Helper()
	text := fmt.Sprint(err)
	lacks := func(part string) bool { return !strings.Contains(text, part) }
	if err == nil || len(text) > 2000 || strings.Contains(text, "\n") || slices.ContainsFunc(parts, lacks) {
		t.Errorf("want one line with %q, got %.2500q", parts, text)
	}
}

func contentOf(t testing.TB, path string) []byte {
	content, err := os.ReadFile(path)
	succeed(t, err)
	return content
}

func unzipped(t testing.TB, archive []byte) map[string][]byte {
	r, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	succeed(t, err)
	members := map[string][]byte{}
	for _, member := range r.File {
		file, err := member.Open()
		succeed(t, err)
		members[member.Name], err = io.ReadAll(file)
		succeed(t, err)
	}
	return members
}

// zipped returns an archive without compression.
func zipped(t testing.TB, members map[string][]byte) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		file, err := w.CreateHeader(&zip.FileHeader{Name: name})
		succeed(t, err)
		succeed(t, failureOf(file.Write(members[name])))
	}
	succeed(t, w.Close())
	return archive.Bytes()
}

// firstFailure reads a whole dataset.
func firstFailure(ctx context.Context, ds *data.Dataset) error {
	for _, err := range ds.All(ctx) {
		if err != nil {
			return err
		}
	}
	return nil
}
