package redist

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/third_party/pins"
)

// withLiteRT adds a small wheel of LiteRT to a build and to its folder.
func withLiteRT(t *testing.T, build pins.Build, dir string) pins.Build {
	data := wheelOfVersion(t, liteRTPackage, pins.LiteRTVersion,
		entry{name: "ai_edge_litert/libLiteRt.so", content: elf + "lite"},
		entry{name: "ai_edge_litert/libLiteRtWebGpuAccelerator.so"})
	build.LiteRT = pin(liteRTPackage+"-"+pins.LiteRTVersion+"-py3-none-linux_s390x.whl", data)
	write(t, dir, build.LiteRT.Name, data)
	return build
}

func wantLiteRT(t *testing.T, want bool) Library {
	t.Helper()
	lib, err := Locate()
	check(t, err)
	if got, _ := os.ReadFile(lib.LiteRT); (string(got) == elf+"lite") != want || (lib.LiteRT != "") != want {
		t.Fatalf("LiteRT is at %q and holds %q", lib.LiteRT, got)
	}
	return lib
}

func TestLiteRTIsAddedToAnOlderInstall(t *testing.T) {
	dir := emptyCache(t)
	older, wheels := pinnedWheels(t)
	build := withLiteRT(t, older, wheels)
	liteWheel := filepath.Join(wheels, build.LiteRT.Name)
	wantError(t, expect.ErrorOf(install(t.Context(), build, InstallOptions{From: liteWheel})), "there is none")
	check(t, expect.ErrorOf(install(t.Context(), older, InstallOptions{From: wheels})))
	before, err := os.Stat(wantLiteRT(t, false).Path)
	check(t, err)

	altered := build
	altered.LiteRT.SHA256 = "0"
	wantError(t, expect.ErrorOf(install(t.Context(), altered, InstallOptions{From: wheels})), "works without LiteRT", "SHA-256")
	wantLiteRT(t, false)

	for _, from := range []string{wheels, liteWheel} {
		check(t, expect.ErrorOf(install(t.Context(), build, InstallOptions{From: from})))
		lib := wantLiteRT(t, true)
		if after, err := os.Stat(lib.Path); err != nil || !os.SameFile(before, after) {
			t.Errorf("TensorFlow was installed again: %v", err)
		}
		if files, _ := os.ReadDir(filepath.Dir(lib.LiteRT)); len(files) != 1 {
			t.Errorf("LiteRT comes with %v", files)
		}
		check(t, os.Truncate(lib.LiteRT, 5)) // The next install repairs it.
		wantLiteRT(t, false)
	}
	wantNoLeftovers(t, dir)
}

func TestLiteRTGoesWithItsInstall(t *testing.T) {
	first := emptyCache(t)
	build, wheels := pinnedWheels(t)
	build = withLiteRT(t, build, wheels)
	check(t, expect.ErrorOf(install(t.Context(), build, InstallOptions{From: wheels})))

	emptyCache(t)
	for _, from := range []string{first, write(t, t.TempDir(), "other.tar.gz", cArchive(t, "other"))} {
		check(t, expect.ErrorOf(install(t.Context(), build, InstallOptions{From: from})))
		wantLiteRT(t, true)
	}
	t.Setenv(libEnv, first)
	wantLiteRT(t, true)
}

func TestOnlyThePinnedLiteRTIsTakenFromPythonsPackages(t *testing.T) {
	packages := t.TempDir()
	t.Setenv(libEnv, packages)
	write(t, packages, "tensorflow/libtensorflow_cc.so.2", []byte(elf))
	write(t, packages, "ai_edge_litert/libLiteRt.so", []byte(elf+"lite"))
	write(t, packages, "ai_edge_litert-1.0.dist-info/METADATA", nil)
	wantLiteRT(t, false)
	write(t, packages, "ai_edge_litert-"+pins.LiteRTVersion+".dist-info/METADATA", nil)
	wantLiteRT(t, true)
}

func TestPipFetchesOnlyLiteRTForAnOlderInstall(t *testing.T) {
	older, wheels := oneWheel(t)
	check(t, expect.ErrorOf(install(t.Context(), older, InstallOptions{From: wheels})))
	index := t.TempDir() // It lacks TensorFlow.
	t.Setenv("PIP_NO_INDEX", "1")
	t.Setenv("PIP_FIND_LINKS", index)
	check(t, expect.ErrorOf(install(t.Context(), withLiteRT(t, older, index), InstallOptions{})))
	wantLiteRT(t, true)
}
