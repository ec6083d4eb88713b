package redist

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/third_party/pins"
)

func hasUV(ctx context.Context) bool { return command(ctx, "uv", "--version").Run() == nil }

// uvNetworkSetting matches the variables that say where uv finds packages and a Python, and how to get there.
var uvNetworkSetting = regexp.MustCompile(`^UV_(\w*INDEX\w*|FIND_LINKS|OFFLINE|HTTP_\w+|REQUEST_TIMEOUT|NATIVE_TLS|SYSTEM_CERTS|` +
	`INSECURE_HOST|KEYRING_PROVIDER|CREDENTIALS_DIR|CONFIG_FILE|NO_CONFIG|NO_SYSTEM_CONFIG|PYTHON_(DOWNLOADS|INSTALL_DIR|INSTALL_MIRROR))=`)

// unpackWithUV is a provider. Since uv cannot save a wheel, it checks the pinned SHA-256
// itself and unpacks the wheel in scratch.
func unpackWithUV(u *unpacker, pin pins.File, scratch string) error {
	wheel, requirements, target := parseWheelName(pin.Name), filepath.Join(scratch, "requirements.txt"), filepath.Join(scratch, "unpacked")
	if err := os.WriteFile(requirements, []byte(wheel.requirement+" --hash=sha256:"+pin.SHA256+"\n"), 0o644); err != nil {
		return err
	}
	// As the project, scratch hides the settings of one that the user happens to be in.
	cmd := command(u.ctx, "uv", "pip", "install", "--no-progress", "--color=never", "--project="+scratch, "--target="+target,
		"--cache-dir="+filepath.Join(scratch, "cache"), "--link-mode=hardlink", "--no-compile-bytecode",
		"--require-hashes", "--only-binary=:all:", "--no-deps", "--python-platform="+uvPlatform(wheel.platform), "--requirement="+requirements)
	if wheel.cpython != "" {
		cmd.Args = append(cmd.Args, "--python-version="+wheel.cpython[:1]+"."+wheel.cpython[1:])
	}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "UV_") && !uvNetworkSetting.MatchString(v) })
	if err := runDownload(u.job, "uv", cmd, pin, scratch); err != nil {
		return fmt.Errorf("downloading %s: %w", pin.Name, err)
	}
	return u.wheelFolder(target, "unpacking "+pin.Name)
}

// wheelFolder takes what is needed from a wheel that is unpacked in target.
func (u *unpacker) wheelFolder(target, step string) error {
	m := u.step(step, 0)
	return fs.WalkDir(os.DirFS(target), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !neededFromWheel(name) {
			return err
		}
		file, err := os.Open(filepath.Join(target, name))
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		return u.file(name, info, m.watch(file))
	})
}

// uvPlatform returns uv's name of a platform that takes wheels with this tag.
func uvPlatform(tag string) string {
	switch {
	case strings.HasPrefix(tag, "macosx"):
		return "aarch64-apple-darwin"
	case strings.HasSuffix(tag, "aarch64"):
		return "aarch64-manylinux_2_28"
	}
	return "x86_64-manylinux_2_28"
}
