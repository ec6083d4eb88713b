package api

import (
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A goBlock is Go code in a Markdown page.
type goBlock struct {
	line int // of the first line of code
	code string
}

var goFence = regexp.MustCompile("(?ms)^[ \t]*```go(?:lang)?(?: [^\n]*)?\n(.*?)^[ \t]*```")

func goBlocks(markdown string) (blocks []goBlock) {
	for _, match := range goFence.FindAllStringSubmatchIndex(markdown, -1) {
		start, end := match[2], match[3]
		blocks = append(blocks, goBlock{line: 1 + strings.Count(markdown[:start], "\n"), code: markdown[start:end]})
	}
	return blocks
}

func TestGoCodeInTheManualCompiles(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	readme, _ := filepath.Glob("../../README.md")
	pages, _ := filepath.Glob("../../docs/*.md")

	// The overlay makes each block a package of this module, with no file in the checkout.
	scratch := t.TempDir()
	overlay := map[string]string{}
	var packages []string
	for _, page := range append(readme, pages...) {
		markdown, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		page = filepath.Join(root, "tests", "api", page)
		for _, block := range goBlocks(string(markdown)) {
			// The line directive makes the compiler's messages point into the page.
			code := fmt.Sprintf("//line %s:%d\n%s", page, block.line, block.code)
			if _, err := parser.ParseFile(token.NewFileSet(), "", code, parser.PackageClauseOnly); err != nil {
				t.Errorf("%v: a Go block must be a whole file", err)
				continue
			}
			if strings.Contains(code, `"`+modulePath+"/internal/") {
				t.Errorf("%s:%d: readers cannot import an internal package", page, block.line)
			}
			name := fmt.Sprint("block", len(packages))
			file := filepath.Join(scratch, name+".go")
			if err := os.WriteFile(file, []byte(code), 0o666); err != nil {
				t.Fatal(err)
			}
			overlay[filepath.Join(root, "docs", name, "code.go")] = file
			packages = append(packages, "./docs/"+name)
		}
	}
	if len(packages) == 0 {
		t.Fatal("found no Go code in the manual")
	}

	config, err := json.Marshal(map[string]any{"Replace": overlay})
	if err != nil {
		t.Fatal(err)
	}
	configFile := filepath.Join(scratch, "overlay.json")
	if err := os.WriteFile(configFile, config, 0o666); err != nil {
		t.Fatal(err)
	}
	// Unlike go build, go list -export compiles without linking each program.
	cmd := exec.Command("go", append([]string{"list", "-export", "-f=", "-overlay", configFile}, packages...)...)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
