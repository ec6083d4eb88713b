package agreement

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// An attempt is a call that might end the process. It returns what is wrong with
// the outcome if it does not.
type attempt struct {
	label string
	run   func() error
}

const (
	firstAttemptVariable = "TFGOPHER_TEST_FIRST_ATTEMPT"
	attemptMark          = "\n#attempt "
	complaintMark        = "\n#complaint "
	finishedMark         = "\n#finished "
)

// runInChildren runs the attempts in a copy of the test binary, with oneDNN on
// and off, and starts a new copy after each attempt that kills one.
func runInChildren(t *testing.T, list func() []attempt) {
	if first, err := strconv.Atoi(os.Getenv(firstAttemptVariable)); err == nil {
		runAttempts(list(), first)
		return
	}
	test := t.Name()
	for _, setting := range []string{"TF_ENABLE_ONEDNN_OPTS=1", "TF_ENABLE_ONEDNN_OPTS=0"} {
		t.Run(setting, func(t *testing.T) {
			for first := 0; ; {
				child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+test+"$")
				child.Env = append(os.Environ(), setting, fmt.Sprint(firstAttemptVariable, "=", first))
				printed, err := child.CombinedOutput()
				for _, complaint := range strings.Split(string(printed), complaintMark)[1:] {
					line, _, _ := strings.Cut(complaint, "\n")
					t.Error(line)
				}
				if _, count, finished := bytes.Cut(printed, []byte(finishedMark)); finished && err == nil {
					t.Logf("%s attempts", bytes.Fields(count)[0])
					return
				}
				last := printed[max(bytes.LastIndex(printed, []byte(attemptMark)), 0):]
				if _, scanErr := fmt.Sscan(strings.TrimPrefix(string(last), attemptMark), &first); scanErr != nil {
					t.Fatalf("the child ended before its first attempt: %v\n%s", err, printed)
				}
				t.Errorf("the process ended (%v) in%.700s", err, last)
				first++
			}
		})
	}
}

func runAttempts(attempts []attempt, first int) {
	const patience = time.Minute // Only a call that hangs takes this long.
	watchdog := time.AfterFunc(patience, func() { panic("the call hangs") })
	defer watchdog.Stop()
	for i := first; i < len(attempts); i++ {
		watchdog.Reset(patience)
		fmt.Printf("%s%d %s\n", attemptMark, i, attempts[i].label)
		if err := attempts[i].run(); err != nil {
			fmt.Printf("%s%s: %q\n", complaintMark, attempts[i].label, err)
		}
	}
	fmt.Printf("%s%d\n", finishedMark, len(attempts))
}
