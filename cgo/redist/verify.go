package redist

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfgopher/tfgopher/third_party/pins"
)

func digestOf(j job, path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, j.step("checking "+filepath.Base(path), info.Size()).watch(f))
	return hex.EncodeToString(hash.Sum(nil)), err
}

func verify(j job, path string, pin pins.File) error {
	digest, err := digestOf(j, path)
	if err == nil && digest != pin.SHA256 {
		return fmt.Errorf("%s has SHA-256 %s, expected %s: it is damaged or was altered, and nothing was installed",
			pin.Name, digest, pin.SHA256)
	}
	return err
}

func pinnedOrigin(pin pins.File) origin {
	return origin{Name: pin.Name, Digest: pin.SHA256, Verified: true}
}

type format int

const (
	unknownFormat format = iota
	zipFormat
	gzipFormat
	nativeFormat
)

var magicNumbers = map[string]format{
	"PK":               zipFormat,
	"\x1f\x8b":         gzipFormat,
	"\x7fELF":          nativeFormat,
	"\xcf\xfa\xed\xfe": nativeFormat, // Mach-O
	"\xca\xfe\xba\xbe": nativeFormat, // Mach-O for several processors
}

func formatOf(path string) (format, error) {
	f, err := os.Open(path)
	if err != nil {
		return unknownFormat, err
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, 4))
	for magic, format := range magicNumbers {
		if strings.HasPrefix(string(head), magic) {
			return format, nil
		}
	}
	return unknownFormat, err
}
