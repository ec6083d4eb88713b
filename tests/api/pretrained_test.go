package api

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/mockhub"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
)

const smallModel = "sentence-transformers/all-MiniLM-L6-v2"

// tinyStandIns has a tiny model for each one that the manual's programs name.
var tinyStandIns = map[string]string{
	smallModel:                            "bert-sentences",
	"cross-encoder/ms-marco-MiniLM-L6-v2": "bert-reranker",
}

func TestTheManualsProgramsForPretrainedModelsRun(t *testing.T) {
	var programs []string
	for _, page := range []string{"../../README.md", "../../docs/pretrained.md"} {
		for _, block := range goBlocks(string(fixture.ReadFile(t, page))) {
			if strings.Contains(block.code, `"hf://`) {
				programs = append(programs, block.code)
			}
		}
	}
	if len(programs) < 4 {
		t.Fatalf("found only %d programs", len(programs))
	}
	linked := linkTogether(t, programs)
	run := func(t *testing.T, program int) string {
		var log strings.Builder
		cmd := exec.Command(linked, strconv.Itoa(program))
		cmd.Dir, cmd.Stderr = t.TempDir(), &log
		out, err := cmd.Output()
		if err != nil {
			t.Errorf("%v: %s\n%s", err, &log, programs[program])
		}
		return strings.TrimSpace(string(out))
	}

	t.Run("tiny", func(t *testing.T) {
		hub := mockhub.Start(t)
		for name, tiny := range tinyStandIns {
			hub.Publish(t, name, "main", os.DirFS(tinymodels.Dir(t, tiny)))
		}
		for i := range programs {
			run(t, i)
		}
	})
	t.Run("published", func(t *testing.T) {
		reference.MayDownload(t)
		for i, code := range programs {
			promised := regexp.MustCompile(`fmt\.Println\(.*\) +// (.*)`).FindStringSubmatch(code)
			if promised == nil || !strings.Contains(code, smallModel) && !reference.Full() {
				continue
			}
			if got := run(t, i); got != promised[1] {
				t.Errorf("got %q, want %q", got, promised[1])
			}
		}
	})
}

// linkTogether returns a program that runs the one whose index is its argument. Linking each would take seconds.
func linkTogether(t *testing.T, programs []string) string {
	t.Helper()
	root, err := filepath.Abs("../..")
	succeed(t, err)
	scratch, overlay := t.TempDir(), map[string]string{}
	add := func(name, code string) {
		file := filepath.Join(scratch, name+".go")
		succeed(t, os.WriteFile(file, []byte(code), 0o666))
		overlay[filepath.Join(root, "docs", name, "code.go")] = file
	}
	var imports, mains strings.Builder
	for i, code := range programs {
		name := fmt.Sprint("program", i)
		add(name, strings.NewReplacer("package main", "package "+name, "func main()", "func Main()").Replace(code))
		fmt.Fprintf(&imports, "import %q\n", modulePath+"/docs/"+name)
		fmt.Fprintf(&mains, "\"%d\": %s.Main, ", i, name)
	}
	add("all", fmt.Sprintf("package main\nimport \"os\"\n%sfunc main() { map[string]func(){%s}[os.Args[1]]() }\n", &imports, &mains))
	config, err := json.Marshal(map[string]any{"Replace": overlay})
	succeed(t, err)
	configFile, linked := filepath.Join(scratch, "overlay.json"), filepath.Join(scratch, "all")
	succeed(t, os.WriteFile(configFile, config, 0o666))
	cmd := exec.Command("go", "build", "-ldflags=-w", "-overlay", configFile, "-o", linked, "./docs/all")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return linked
}
