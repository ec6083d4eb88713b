package gradients

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
)

// testedApart are the ops whose rules no table of cases can express.
var testedApart = []string{
	"PreventGradient",                     // TestRulesRefuseWhatHasNoGradient
	"RandomGamma",                         // TestGammaSamplesFollowTheirMean
	"CudnnRNNV3",                          // only traced, in keras/layers: its kernels need a GPU
	"CudnnRNN", "CudnnRNNV2", "CTCLossV2", // TestRulesOfGPUKernelsAreTraced
	"ApproxTopK", // TestApproxTopKHasTheGradientOfTopK
}

// builtIn returns the ops that have a rule, and those marked as having no gradient.
func builtIn() (ruled, marked []string) {
	for _, set := range slices.Concat(coreRuleSets(), opRuleSets()) {
		for opType, rule := range set {
			if rule != nil {
				ruled = append(ruled, opType)
			} else {
				marked = append(marked, opType)
			}
		}
	}
	slices.Sort(ruled)
	slices.Sort(marked)
	return ruled, marked
}

func except(names []string, others ...[]string) []string {
	all := slices.Concat(others...)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(all, name) })
}

func TestEveryRuleHasACase(t *testing.T) {
	var covered []string
	for _, table := range caseTables {
		for _, p := range table(&draws{}) {
			covered = append(covered, flatten(p).ops...)
		}
	}
	for _, set := range coreRuleSets() { // tested with the tape
		covered = slices.AppendSeq(covered, maps.Keys(set))
	}
	ruled, _ := builtIn()
	if missing := except(ruled, covered, testedApart); len(missing) > 0 {
		t.Errorf("these rules have no case: %v", missing)
	}
}

func TestRulesNameRealOpsOnce(t *testing.T) {
	ruled, marked := builtIn()
	seen := map[string]bool{}
	for _, opType := range slices.Concat(ruled, marked) {
		if _, err := engine.OpDef(opType); err != nil {
			t.Error(err)
		}
		if seen[opType] {
			t.Errorf("%s is in two tables", opType)
		}
		seen[opType] = true
	}
}

func TestCoverageOfPythonsRules(t *testing.T) {
	var python struct{ Rules, None []string }
	reference.Call(t, rulesScript, "registry", nil, &python)
	ruled, marked := builtIn()
	missing := except(python.Rules, ruled, marked)
	t.Logf("%d ops have a rule, %d of them beyond Python's; %d are marked as having no gradient; %d of Python's %d rules are missing",
		len(ruled), len(except(ruled, python.Rules)), len(marked), len(missing), len(python.Rules))
	if len(ruled) <= 300 {
		t.Errorf("only %d ops have a rule, want more than 300", len(ruled))
	}
	if unmarked := except(python.None, marked); len(unmarked) > 0 {
		t.Errorf("Python marks these as having no gradient, and we do not: %v", unmarked)
	}
	// For these, Python has a rule that returns nothing.
	steps := []string{"ArgMax", "ArgMin", "Ceil", "Floor", "FloorDiv", "Rint", "Round", "TruncateDiv"}
	if extra := except(marked, python.None, steps); len(extra) > 0 {
		t.Errorf("we mark these as having no gradient, and Python does not: %v", extra)
	}

	page, err := os.ReadFile("../docs/gradients.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "### Rules that only Python has")
	section, _, _ = strings.Cut(section, "\n#")
	var listed []string
	for _, match := range regexp.MustCompile("`([A-Z]\\w+)`").FindAllStringSubmatch(section, -1) {
		listed = append(listed, match[1])
	}
	if add, drop := except(missing, listed), except(listed, missing); len(add)+len(drop) > 0 {
		t.Errorf("the list in docs/gradients.md lacks %v and should drop %v", add, drop)
	}
}
