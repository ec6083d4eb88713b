package tablefile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func open(t *testing.T, name, content string) (*Source, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := Open(t.Context(), path, Options{})
	if err == nil {
		t.Cleanup(func() { _ = s.Close() })
	}
	return s, err
}

// dump gives the header and each row, or ends with the error.
func dump(s *Source, err error) string {
	if err != nil {
		return err.Error()
	}
	var out strings.Builder
	out.WriteString(strings.Join(s.Header(), "|"))
	for row, err := range s.Rows(context.Background()) {
		if err != nil {
			return out.String() + " " + err.Error()
		}
		fmt.Fprintf(&out, " %d:%s", row.Line, strings.Join(row.Cells, "|"))
	}
	return out.String()
}

func TestAPipeIsReadMoreThanOnce(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	_, _ = w.WriteString("a,b\n1,x\n\n2,y\n")
	_ = w.Close()
	s, err := Open(t.Context(), fmt.Sprint("/dev/fd/", r.Fd()), Options{})
	for range 2 {
		if got, want := dump(s, err), "a|b 2:1|x 4:2|y"; got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestRowsEndWithTheContext(t *testing.T) {
	s, err := open(t, "t.csv", "a,b\n"+strings.Repeat("1,x\n", 1000))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, err = range s.Rows(ctx) {
		cancel()
	}
	if !errors.Is(err, context.Canceled) {
		t.Errorf("ended with %v", err)
	}
}
