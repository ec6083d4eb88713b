// Package subprocess runs a test in a process of its own.
package subprocess

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Variable is set in the process that [Rerun] starts.
const Variable = "TFGOPHER_TEST_OWN_PROCESS"

// Rerun runs the test again, alone in a new process, where it returns
// what prepare gave and true. In the first process it returns false.
func Rerun(t *testing.T, prepare func() []string) ([]string, bool) {
	t.Helper()
	if given, ok := os.LookupEnv(Variable); ok {
		return strings.Split(given, "\n"), true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), Variable+"="+strings.Join(prepare(), "\n"))
	output, err := cmd.CombinedOutput()
	if err == nil && strings.Contains(string(output), "--- SKIP: "+t.Name()+" ") {
		t.Skipf("it was skipped in its own process\n%s", output)
	}
	if t.Logf("%s", output); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Errorf("the test failed in its own process: %v", err)
	}
	return nil, false
}
