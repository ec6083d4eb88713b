// Package promise has tests hold the module to what its releases promised.
package promise

import (
	"os"
	"slices"
	"strings"
	"testing"
)

const heading = "# Written by scripts/record. Lines may be added, but never changed or removed."

// Recording returns the version that scripts/record is recording, or "".
func Recording() string { return os.Getenv("TFGOPHER_TEST_RECORD") }

// Keep fails the test for each line of the record at path that is not among the
// features. While recording, it writes the features there instead.
func Keep(t *testing.T, path string, features []string) {
	t.Helper()
	features = slices.Compact(slices.Sorted(slices.Values(features)))
	if Recording() != "" {
		if err := os.WriteFile(path, []byte(heading+"\n"+strings.Join(features, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, line := range Read(t, path) {
		if _, kept := slices.BinarySearch(features, line); !kept {
			t.Errorf("%s promises what is now changed or gone: %s", path, line)
		}
	}
}

// Read returns the lines of a record, without its comments.
func Read(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(strings.Split(strings.TrimSpace(string(text)), "\n"), func(line string) bool {
		return strings.HasPrefix(line, "#")
	})
}
