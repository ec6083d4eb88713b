package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/filecheck"
)

const magic = "\x93NUMPY"

var le = binary.LittleEndian

// numberCodes maps NumPy's kind and size in bytes to a type.
var numberCodes = map[string]DType{
	"b1": "bool",
	"i1": "int8", "i2": "int16", "i4": "int32", "i8": "int64",
	"u1": "uint8", "u2": "uint16", "u4": "uint32", "u8": "uint64",
	"f2": "float16", "f4": "float32", "f8": "float64",
	"c8": "complex64", "c16": "complex128",
}

var refusedKinds = map[string]string{
	"O": "pickled Python objects are never loaded; convert them with astype(float) or astype(str)",
	"V": "raw bytes, which is also how bfloat16 is saved; convert them with astype",
	"M": "dates; convert them with astype('int64')",
	"m": "durations; convert them with astype('int64')",
	"f": "long doubles; convert them with astype('float64')",
	"c": "long doubles; convert them with astype('complex128')",
}

var (
	entryPattern = regexp.MustCompile(`^\s*['"](\w+)['"]\s*:\s*('[^']*'|"[^"]*"|\([^)]*\)|\[|\w+)\s*,?`)
	descrPattern = regexp.MustCompile(`^['"]([<>|=]?)([a-zA-Z])(\d*)(?:\[\w+\])?['"]$`)
	shapePattern = regexp.MustCompile(`^\(\s*(\d+L?\s*,\s*)*(\d+L?\s*)?\)$`)
	digits       = regexp.MustCompile(`\d+`)
)

type header struct {
	dtype    DType
	shape    []int
	fortran  bool
	itemSize int
	swapSize int   // The size of the words to reverse in a big-endian file, or 0.
	offset   int64 // Of the data.
	dataSize int
}

// readHeader reads up to the data, and checks it against the file's size.
func readHeader(r io.Reader, size int64) (h header, err error) {
	start := make([]byte, len(magic)+2)
	n, err := io.ReadFull(r, start)
	if n = min(n, len(magic)); string(start[:n]) != magic[:n] {
		return h, errors.New("it does not start with the .npy signature")
	}
	if err != nil {
		return h, fmt.Errorf("reading the header: %w", err)
	}
	lengthSize := map[byte]int{1: 2, 2: 4, 3: 4}[start[6]]
	if lengthSize == 0 || start[7] != 0 {
		return h, fmt.Errorf("%w: .npy version %d.%d", errors.ErrUnsupported, start[6], start[7])
	}
	var length [4]byte
	if _, err := io.ReadFull(r, length[:lengthSize]); err != nil {
		return h, fmt.Errorf("reading the header: %w", err)
	}
	if claimed := le.Uint32(length[:]); claimed > maxHeader {
		return h, fmt.Errorf("the header claims %d bytes, and the limit is %d", claimed, maxHeader)
	}
	text := make([]byte, le.Uint32(length[:]))
	if _, err := io.ReadFull(r, text); err != nil {
		return h, fmt.Errorf("reading the header: %w", err)
	}
	if err := h.parse(strings.TrimSpace(string(text))); err != nil {
		return h, err
	}
	if h.dataSize, err = filecheck.ByteSize(h.shape, h.itemSize); err != nil {
		return h, err
	}
	h.offset = int64(len(start) + lengthSize + len(text))
	switch stored := size - h.offset; {
	case stored < int64(h.dataSize):
		return h, fmt.Errorf("%s %v needs %d bytes, but there is an %w after %d", h.dtype, h.shape, h.dataSize, io.ErrUnexpectedEOF, stored)
	case stored > int64(h.dataSize):
		return h, fmt.Errorf("%s %v needs %d bytes, but %d follow the header; save one array to a file", h.dtype, h.shape, h.dataSize, stored)
	}
	return h, nil
}

// parse reads the Python dictionary that is the header's text.
func (h *header) parse(text string) error {
	entries := map[string]string{}
	rest, opened := strings.CutPrefix(text, "{")
	for m := entryPattern.FindStringSubmatch(rest); m != nil; m = entryPattern.FindStringSubmatch(rest) {
		entries[m[1]], rest = m[2], rest[len(m[0]):]
	}
	if entries["descr"] == "[" {
		return unsupportedType("structured records; save each field as an array of its own")
	}
	descr, order, shape := descrPattern.FindStringSubmatch(entries["descr"]), entries["fortran_order"], entries["shape"]
	if !opened || strings.TrimSpace(rest) != "}" || len(entries) != 3 ||
		descr == nil || order != "True" && order != "False" || !shapePattern.MatchString(shape) {
		return fmt.Errorf("the header is damaged: %.100q", text)
	}
	dims := digits.FindAllString(shape, -1)
	if len(dims) > maxRank {
		return fmt.Errorf("%d dimensions, and the limit is %d", len(dims), maxRank)
	}
	for _, text := range dims {
		dim, err := strconv.Atoi(text)
		if err != nil {
			return fmt.Errorf("the shape %.100s is too large", shape)
		}
		h.shape = append(h.shape, dim)
	}
	h.fortran = order == "True" && len(dims) > 1
	return h.setType(descr[1] == ">", descr[2], descr[3])
}

func (h *header) setType(bigEndian bool, kind, count string) error {
	n, _ := strconv.Atoi(count) // Zero or huge if it is bad, and refused below.
	word := n
	switch h.dtype, h.itemSize = numberCodes[kind+count], n; {
	case h.dtype != "":
		if kind == "c" {
			word = n / 2
		}
	case kind == "S" && n > 0 && n <= math.MaxInt32:
		h.dtype, word = Bytes, 1
	case kind == "U" && n > 0 && n <= math.MaxInt32/4:
		h.dtype, h.itemSize, word = Unicode, 4*n, 4
	case refusedKinds[kind] != "":
		return unsupportedType(refusedKinds[kind])
	default:
		return unsupportedType(fmt.Sprintf("%.40q", kind+count))
	}
	if bigEndian && word > 1 {
		h.swapSize = word
	}
	return nil
}

// unsupportedType describes elements that this package does not handle.
type unsupportedType string

func (u unsupportedType) Error() string        { return "unsupported type of element: " + string(u) }
func (u unsupportedType) Is(target error) bool { return target == errors.ErrUnsupported }

// encodeHeader returns a version-1 header, which holds any shape within the limit.
func encodeHeader(code string, shape []int) []byte {
	const alignment, prefixSize = 64, len(magic) + 4
	var dims strings.Builder
	for _, dim := range shape {
		fmt.Fprintf(&dims, "%d, ", dim)
	}
	text := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%s), }", code, dims.String())
	text += strings.Repeat(" ", -(prefixSize+len(text)+1)&(alignment-1)) + "\n"
	return append(le.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text))), text...)
}
