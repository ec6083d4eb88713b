package pycode_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/keras/internal/pycode"
)

// A recording is a function as each version of Python marshals it; see scripts/record-lambdas.
type recording struct {
	Source, Text string
	Refused      bool
	Dumps        map[string][]any
}

func recordings(t testing.TB) (all []recording) {
	text, err := os.ReadFile("testdata/functions.json")
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(text, &all))
	return all
}

func (r recording) code(version string) []byte {
	code, _ := base64.StdEncoding.DecodeString(r.Dumps[version][0].(string))
	return code
}

var readVersions = strings.Fields("3.6 3.7 3.8 3.9 3.10 3.11 3.12 3.13")

func TestTheCodeOfEachPythonIsReadOrRefused(t *testing.T) {
	for _, r := range recordings(t) {
		if missing := slices.IndexFunc(readVersions, func(version string) bool { return r.Dumps[version] == nil }); missing >= 0 {
			t.Errorf("%.100q is not recorded for Python %s", r.Source, readVersions[missing])
		}
		for version := range r.Dumps {
			f, err := pycode.Read(r.code(version))
			switch isRead := slices.Contains(readVersions, version); {
			case !isRead && r.Refused:
				expect.Error(t, err)
			case !isRead:
				expect.Error(t, err, "3.6 to 3.13")
			case r.Refused && (err == nil || strings.Contains(err.Error(), "3.6 to 3.13")):
				t.Errorf("%q of Python %s: got %v and %v, want a refusal that names its cause", r.Source, version, f, err)
			case !r.Refused && (err != nil || r.Text != "" && f.String() != r.Text):
				t.Errorf("%.100q of Python %s: got %v and %v, want %s", r.Source, version, f, err, r.Text)
			}
		}
	}
}

func TestAVariableThatIsAssignedAgainIsPrintedUnderANewName(t *testing.T) {
	all := recordings(t)
	r := all[slices.IndexFunc(all, func(r recording) bool { return strings.Contains(r.Source, "a, b = pair") })]
	f, err := pycode.Read(r.code("3.8"))
	expect.NoError(t, err)
	if want := "def f(pair): a = pair[0]; b = pair[1]; a_2 = b * 2; b_2 = a; a_3 = a_2 + b_2; a_4 = a_3 / 3; return a_4 - b_2"; f.String() != want {
		t.Errorf("got %s, want %s", f, want)
	}
}

// marshalled returns the code of Python 3.7 for a function of x.
func marshalled(instructions, constants string) []byte {
	size := string([]byte{byte(len(instructions)), byte(len(instructions) >> 8), byte(len(instructions) >> 16), 0})
	return []byte("c\x01\x00\x00\x00" + strings.Repeat("\x00", 16) + "s" + size + instructions + constants + ")\x00)\x01z\x01x)\x00)\x00z\x00z\x01f\x00\x00\x00\x00s\x00\x00\x00\x00")
}

func TestCodePastALimitIsRefused(t *testing.T) {
	const loadX, negate, duplicate, add, done = "|\x00", "\x0b\x00", "\x04\x00", "\x17\x00", "S\x00"
	doubling := ")\x15\xa9\x01N" // each tuple holds the one before it twice
	for i := range 20 {
		doubling += "\xa9\x02" + strings.Repeat("r"+string([]byte{byte(i), 0, 0, 0}), 2)
	}
	for want, code := range map[string][]byte{
		"limit is 65536":       bytes.Repeat([]byte{'c'}, pycode.MaxBytes+1),
		"2048 instructions":    marshalled(loadX+strings.Repeat(negate, pycode.MaxInstructions)+done, ")\x00"),
		"in 32 levels":         marshalled(loadX+done, strings.Repeat(")\x01", 40)+"N"),
		"the limit of 16384, ": marshalled(loadX+done, doubling),
	} {
		expect.Error(t, expect.ErrorOf(pycode.Read(code)), want)
	}
	f, err := pycode.Read(marshalled(loadX+strings.Repeat(duplicate+add, 200)+done, ")\x00"))
	if expect.NoError(t, err); !strings.HasSuffix(f.String(), "…") {
		t.Errorf("the text of 2²⁰⁰ terms is not cut: %.100s", f)
	}
}

func TestANumberThatWindowsMayHaveChangedIsRefused(t *testing.T) {
	code := marshalled("|\x00d\x00\x17\x00S\x00", ")\x01i/\x00\x00\x00")
	if f, err := pycode.Read(code); err != nil || f.String() != "lambda x: x + 47" {
		t.Errorf("got %v and %v", f, err)
	}
	expect.Error(t, expect.ErrorOf(pycode.Read(bytes.Replace(code, []byte("z\x00"), []byte("z\x07C:/a.py"), 1))), "Windows")
}

func FuzzRead(f *testing.F) {
	for _, r := range recordings(f) {
		for _, version := range []string{"3.6", "3.10", "3.11", "3.12", "3.13"} {
			if code := r.code(version); len(code) < 1000 {
				f.Add(code)
			}
		}
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		if function, err := pycode.Read(code); err == nil && (function.String() == "" || strings.Contains(function.String(), "\n")) {
			t.Errorf("its text is %q", function)
		}
	})
}

func ExampleRead() {
	code, _ := base64.StdEncoding.DecodeString("4wEAAAAAAAAAAQAAAAIAAABDAAAAcwwAAAB8AGQBGwBkAhgAUwApA07nAAAAAADgX0DnAAAAAAAA8D+pACkB2gF4cgMAAAByAwAAAPoIbW9kZWwucHnaCDxsYW1iZGE+AQAAAPMAAAAA")
	fmt.Println(pycode.Read(code))
	// Output: lambda x: x / 127.5 - 1.0 <nil>
}
