// Package killtest holds what the tests that kill a writer share.
package killtest

import (
	"cmp"
	"os"
	"strconv"
	"testing"
)

// Count returns how often to kill a writer.
func Count(t *testing.T) int {
	usual := "4"
	if os.Getenv("TFGOPHER_TEST_FULL") == "1" {
		usual = "200"
	}
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("TFGOPHER_TEST_KILLS"), usual))
	if err != nil {
		t.Fatal(err)
	}
	return kills
}

// WantWithinWrites fails a long run whose kills mostly missed the writes, since it proves little.
func WantWithinWrites(t *testing.T, writer string, within, kills int) {
	t.Helper()
	t.Logf("%s: %d of %d kills fell within a write", writer, within, kills)
	if kills >= 100 && within < kills/4 {
		t.Errorf("%s: too few kills fell within a write", writer)
	}
}
