package redist

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/third_party/pins"
)

// oneWheel returns a build of one wheel and its folder. Pip gets no settings from the machine.
func oneWheel(t *testing.T) (build pins.Build, wheels string) {
	emptyCache(t)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PIP_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	build, wheels = pinnedWheels(t)
	build.Wheels = build.Wheels[:1]
	return build, wheels
}

// onlyPrograms replaces PATH by these shell scripts, in which $python is the real one.
func onlyPrograms(t *testing.T, scripts map[string]string) {
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	check(t, err)
	dir := t.TempDir()
	for name, script := range scripts {
		text := fmt.Sprintf("#!/bin/sh\nset -e\npython='%s' PATH='%s'\n%s\n", python, os.Getenv("PATH"), script)
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755))
	}
	t.Setenv("PATH", dir)
}

func wantWheelInstalled(t *testing.T, build pins.Build) {
	t.Helper()
	_, err := install(t.Context(), build, InstallOptions{})
	check(t, err)
	if lib := wantLibrary(t, "wheel"); !lib.Verified || lib.Source != build.Wheels[0].Name {
		t.Errorf("got %+v", lib)
	}
}

func TestPipKeepsOnlyTheUsersNetworkSettings(t *testing.T) {
	build, wheels := oneWheel(t)
	files := http.FileServer(http.Dir(wheels))
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "it's" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		http.StripPrefix("/tfstub", files).ServeHTTP(w, r)
	}))
	defer index.Close()
	dir := t.TempDir()
	constraints := write(t, dir, "constraints.txt", []byte("tfstub==2.0"))
	t.Setenv("NO_PROXY", "127.0.0.1")
	t.Setenv("PIP_CONFIG_FILE", write(t, dir, "pip.conf", fmt.Appendf(nil, `
[global]
index-url = %s/overridden
require-virtualenv = true
require-hashes = true
user = true
quiet = 2
[download]
index-url = %s
constraint = %s
requirement = %[3]s
[install]
no-index = true
`, index.URL, strings.Replace(index.URL, "//", "//me:it's@", 1), constraints)))
	for name, value := range map[string]string{"REQUIRE_VIRTUALENV": "1", "REQUIRE_HASHES": "1", "CONSTRAINT": constraints, "NO_BINARY": ":all:"} {
		t.Setenv("PIP_"+name, value)
	}
	wantWheelInstalled(t, build)
}

func TestListedSettingsAreUnquoted(t *testing.T) {
	got := section(`global.a='\nx\\y\n"z"'`+"\n"+`global.b="it's"`+"\n"+`global.c='\'"'`+"\n:env:.d='1'\n", "global")
	if want := "a=\nx\\y\n\"z\"|b=it's|c='\""; strings.Join(got, "|") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyANetworkFailureBlamesTheProxy(t *testing.T) {
	build, _ := oneWheel(t)
	onlyPrograms(t, map[string]string{"pip": `[ "$1" != download ] || { echo "ERROR: No space left on device" >&2; exit 1; }`})
	_, err := install(t.Context(), build, InstallOptions{})
	if wantError(t, err, "No space left"); strings.Contains(fmt.Sprint(err), "proxy") {
		t.Error(err)
	}
}

func TestPythonWithoutPipBorrowsOne(t *testing.T) {
	// The stand-in for pip's wheel starts the real pip, which this Python otherwise hides.
	launcher := write(t, t.TempDir(), "pip-1.0-py3-none-any.whl", wheel(t, "pip", entry{
		name: "pip/__main__.py", content: "import os, sys; os.execv(sys.executable, [sys.executable, '-m', 'pip', *sys.argv[1:]])",
	}))
	python := func(wheelFolder string) string {
		return `case $1 in -m) exit 1;; -c) echo ` + wheelFolder + `;; *) exec "$python" "$@";; esac`
	}
	for name, programs := range map[string]map[string]string{
		"from Python": {"python3": python(filepath.Dir(launcher))},
		"from apt": {
			"python3":  python(""),
			"apt-get":  `grep -q "Lists \"$PWD" "$3"; [ $4 = update ] && touch updated || { rm updated; cp ` + launcher + ` $5_1.deb; }`,
			"dpkg-deb": `mkdir -p "$3/usr/share/python-wheels"; cp "$2" "$3/usr/share/python-wheels/pip-1.whl"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			onlyPrograms(t, programs)
			build, wheels := oneWheel(t)
			t.Setenv("PIP_NO_INDEX", "1")
			t.Setenv("PIP_FIND_LINKS", wheels)
			wantWheelInstalled(t, build)
		})
	}
}

// uvStandIn checks a hash only if it is told to, and fails under a constraint.
const uvStandIn = `[ "$1" = --version ] || exec "$python" - "$@" <<'END'
import glob, hashlib, os, sys, zipfile
flags = dict((arg + "=").split("=")[:2] for arg in sys.argv)
assert flags["--python-version"] == "3.6" and "UV_CONSTRAINT" not in os.environ
(wheel,) = glob.glob(os.environ["UV_FIND_LINKS"] + "/tfstub-*")
wanted = "tfstub==1.0 --hash=sha256:" + hashlib.sha256(open(wheel, "rb").read()).hexdigest()
if "--require-hashes" in flags and open(flags["--requirement"]).read().strip() != wanted:
    sys.exit("Hash mismatch")
zipfile.ZipFile(wheel).extractall(flags["--target"])
END`

func TestInstallThroughUV(t *testing.T) {
	onlyPrograms(t, map[string]string{"uv": uvStandIn})
	build, wheels := oneWheel(t)
	t.Setenv("UV_FIND_LINKS", wheels)
	t.Setenv("UV_CONSTRAINT", "constraints.txt")
	wantWheelInstalled(t, build)
	if stray, _ := filepath.Glob(filepath.Join(filepath.Dir(wantLibrary(t, "wheel").Path), "*.py")); stray != nil {
		t.Errorf("installed %q", stray)
	}

	write(t, wheels, build.Wheels[0].Name, wheel(t, "tfstub", entry{name: "tensorflow/libtensorflow_cc.so.2", content: elf + "altered"}))
	_, err := install(t.Context(), build, InstallOptions{Force: true})
	wantError(t, err, "uv failed", "Hash mismatch")
	wantLibrary(t, "wheel")
}
