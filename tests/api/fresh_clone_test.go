package api

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
)

// The README's commands must work with nothing but the checkout. So what lies outside it is
// reached in one place each, which skips the test or sets the thing up when it is absent.
func TestOnlyTheReferenceLooksOutsideTheCheckout(t *testing.T) {
	const helper = "internal/testing/reference/"
	rules := []struct {
		pattern *regexp.Regexp
		allowed []string
		cure    string
	}{
		{regexp.MustCompile(`TEST_MODELS`), []string{helper + "reference.go", helper + "reference_test.go", ".ci/run"}, "call reference.Model"},
		{regexp.MustCompile(`\.\./shared\b|shared/(models|cases)|"\.\.", *"shared"`), []string{".ci/run"}, "call reference.Model, or make the input in the test"},
		{regexp.MustCompile(`"TFGOPHER_TEST_PYTHON"`), []string{helper + "process.go"}, "call reference.Python"},
	}
	const root = "../.."
	succeed(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && path != ".ci" && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir() || path == "tests/api/fresh_clone_test.go":
			return nil
		case !slices.Contains([]string{".go", ".py", ".sh"}, filepath.Ext(path)) && !slices.Contains([]string{"scripts", ".ci"}, filepath.Dir(path)):
			return nil
		}
		source := fixture.ReadFile(t, filepath.Join(root, path))
		for _, rule := range rules {
			if found := rule.pattern.Find(source); found != nil && !slices.Contains(rule.allowed, path) {
				t.Errorf("%s names %s, which a fresh clone lacks: %s", path, found, rule.cure)
			}
		}
		return nil
	}))
}
