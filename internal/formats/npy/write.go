package npy

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tfgopher/tfgopher/internal/filecheck"
)

// Write writes a as a .npy file. It checks a before the first byte.
func Write(w io.Writer, a Array) error {
	if len(a.Shape) > maxRank {
		return fmt.Errorf("%d dimensions, and the limit is %d", len(a.Shape), maxRank)
	}
	if a.DType == Bytes || a.DType == Unicode {
		return writeStrings(w, a)
	}
	for code, dtype := range numberCodes {
		if dtype == a.DType {
			return writeNumbers(w, a, code)
		}
	}
	return unsupportedType(strconv.Quote(string(a.DType)))
}

func writeNumbers(w io.Writer, a Array, code string) error {
	itemSize, _ := strconv.Atoi(code[1:])
	size, err := filecheck.ByteSize(a.Shape, itemSize)
	if err != nil {
		return err
	}
	if size != len(a.Data) {
		return fmt.Errorf("%s %v needs %d bytes, but %d came", a.DType, a.Shape, size, len(a.Data))
	}
	if _, err := w.Write(encodeHeader(code, a.Shape)); err != nil {
		return err
	}
	_, err = w.Write(a.Data)
	return err
}

func writeStrings(w io.Writer, a Array) error {
	count, err := filecheck.ByteSize(a.Shape, 1)
	if err != nil {
		return err
	}
	if count != len(a.Strings) {
		return fmt.Errorf("the shape %v needs %d strings, but %d came", a.Shape, count, len(a.Strings))
	}
	width := 1
	for _, s := range a.Strings {
		switch {
		case strings.HasSuffix(s, "\x00"):
			return fmt.Errorf("the string %.80q would lose its last zero byte", s)
		case a.DType == Bytes:
			width = max(width, len(s))
		case !utf8.ValidString(s):
			return fmt.Errorf("the string %.80q is not UTF-8", s)
		default:
			width = max(width, utf8.RuneCountInString(s))
		}
	}
	kind, item := "S", make([]byte, width)
	if a.DType == Unicode {
		kind, item = "U", make([]byte, 4*width)
	}
	out := bufio.NewWriter(w) // Keeps its first error for Flush.
	_, _ = out.Write(encodeHeader(kind+strconv.Itoa(width), a.Shape))
	for _, s := range a.Strings {
		clear(item)
		if a.DType == Bytes {
			copy(item, s)
		} else {
			for i, r := range []rune(s) {
				le.PutUint32(item[4*i:], uint32(r))
			}
		}
		_, _ = out.Write(item)
	}
	return out.Flush()
}
