package hub

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const scheme = "hf://"

// IsName reports whether source names a model on the hub, and not a path.
func IsName(source string) bool { return strings.HasPrefix(source, scheme) }

var (
	repoPattern   = regexp.MustCompile(`^(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}$`) // The oldest models have no owner.
	commitPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	etagPattern   = regexp.MustCompile(`^\w[\w=+-]{0,199}$`)
)

func parseName(source string) (repo, revision string, err error) {
	repo, revision, pinned := strings.Cut(strings.TrimPrefix(source, scheme), "@")
	if !pinned {
		revision = "main"
	}
	// The cache spells the slash as two hyphens.
	if !repoPattern.MatchString(repo) || strings.Contains(repo, "--") || strings.Contains(repo, "..") || !staysInFolder(revision) {
		return "", "", fmt.Errorf("%.200q is not of the form hf://OWNER/NAME or hf://OWNER/NAME@REVISION", source)
	}
	return repo, revision, nil
}

// SuggestName adds a cure to the error for a path that is missing, if it may be a name that lacks its scheme.
func SuggestName(source string, err error) error {
	owner, name, _ := strings.Cut(source, "/")
	if !errors.Is(err, fs.ErrNotExist) || name == "" || !repoPattern.MatchString(source) {
		return err
	}
	if _, statErr := os.Stat(owner); statErr == nil {
		return err
	}
	return fmt.Errorf("%w; for a model on the Hugging Face hub, write %s", err, scheme+source)
}

func staysInFolder(name string) bool {
	return fs.ValidPath(name) && name != "." && !strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) })
}

// dataExtensions are those of files that hold no code. The last is SentencePiece's.
var dataExtensions = []string{".json", ".txt", ".safetensors", ".model"}

// checkFileName is for names that may come from a repository's own files.
func checkFileName(name string) error {
	switch {
	case !staysInFolder(name):
		return fmt.Errorf("the file name %.200q does not stay in the model's folder", name)
	case !slices.Contains(dataExtensions, path.Ext(name)):
		return fmt.Errorf("the file %.200q is not loaded, since only those that end in %s are known to hold no code", name, strings.Join(dataExtensions, ", "))
	}
	return nil
}

func holdsWeights(name string) bool { return path.Ext(name) == ".safetensors" }
