package filewatch

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestOnlySettledChangesCountAndEachOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	write(t, path, "\ufefffirst")
	var applied []string
	var log strings.Builder
	w, err := start(slog.New(slog.NewTextHandler(&log, nil)), func(texts [][]byte) error {
		if applied = append(applied, string(texts[0])); string(texts[0]) == "bad" {
			return errors.New("refused")
		}
		return nil
	}, []string{path})
	if err != nil {
		t.Fatal(err)
	}
	const utf16 = "\xff\xfeo\x00k\x00"
	for _, text := range []string{"", "sec", "second", "second", "second", "", "second", "second", "bad", "bad", "bad", "gone", "gone", "gone", utf16, utf16} {
		if write(t, path, text); text == "gone" && os.Remove(path) != nil {
			t.Fatal("the file cannot be removed")
		}
		w.poll()
	}
	if want := []string{"first", "second", "bad", "ok"}; !slices.Equal(applied, want) {
		t.Errorf("applied %q, want %q", applied, want)
	}
	if strings.Count(log.String(), "refused") != 1 || strings.Count(log.String(), "level=ERROR") != 2 {
		t.Errorf("each of two faults must be logged once:\n%s", &log)
	}
}

func TestFilesThatCannotBeWatchedAreRefused(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "large"), strings.Repeat("a", MaxSize+1))
	for name, want := range map[string]string{"large": "limit of 1048576 bytes", ".": "not a regular file", "absent": "absent"} {
		if err := Watch(t.Context(), nil, nil, filepath.Join(dir, name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", name, err, want)
		}
	}
}
