package api

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
)

func TestTheReadmesProgramPrintsWhatItSays(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := goBlocks(string(readme))
	code := blocks[slices.IndexFunc(blocks, func(b goBlock) bool { return strings.Contains(b.code, "keras.Sequential") })].code
	want := regexp.MustCompile(`fmt\.Println\(.*\) // (.*)`).FindStringSubmatch(code)[1]
	dir := t.TempDir()
	source, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "program")
	if err := os.WriteFile(source, []byte(code), 0o666); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-o", program, source).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	run := exec.Command(program)
	run.Dir = dir
	if out, err := run.Output(); err != nil || strings.TrimSpace(string(out)) != want {
		t.Errorf("got %s (%v), want %s", out, err, want)
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	code := regexp.MustCompile("`[^`\n]*`")
	link := regexp.MustCompile(`\]\(([\w./-]*)(#[\w-]+)?\)`)
	for _, page := range append(pages, "../../README.md") {
		markdown, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(goFence.ReplaceAllString(string(markdown), ""), ""), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if match[2] != "" && !slices.Contains(anchors(t, target), match[2]) {
				t.Errorf("%s: %s has no heading %s", page, target, match[2])
			}
		}
	}
}

// anchors returns the links to a page's headings.
func anchors(t *testing.T, page string) (links []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllSubmatch(fixture.ReadFile(t, page), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(string(heading[1])), "")
		links = append(links, "#"+strings.ReplaceAll(words, " ", "-"))
	}
	return links
}
