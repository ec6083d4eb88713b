package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	maxHeader   = 32 << 20
	maxRank     = 254 // as for any tensor
	lengthSize  = 8   // of the number that starts a file, which is the header's length
	metadataKey = "__metadata__"

	format filecheck.Format = "a safetensors file"
)

var dtypes = map[string]tf.DType{
	"F16": tf.Float16, "BF16": tf.BFloat16, "F32": tf.Float32, "F64": tf.Float64, "C64": tf.Complex64, "BOOL": tf.Bool,
	"I8": tf.Int8, "I16": tf.Int16, "I32": tf.Int32, "I64": tf.Int64,
	"U8": tf.Uint8, "U16": tf.Uint16, "U32": tf.Uint32, "U64": tf.Uint64,
}

// An entry is what a header says of one tensor.
type entry struct {
	DType   string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"` // its start and end, counted from the end of the header
}

type header struct {
	entries  map[string]entry
	metadata map[string]string
	dataAt   int64
}

// readHeader reads and checks the header of a file of size bytes.
func readHeader(r io.Reader, size int64) (*header, error) {
	var length uint64
	if err := binary.Read(r, binary.LittleEndian, &length); err != nil {
		return nil, err
	}
	if length > maxHeader {
		return nil, fmt.Errorf("its header claims %d bytes, and the limit is %d", length, maxHeader)
	}
	h := &header{entries: map[string]entry{}, dataAt: lengthSize + int64(length)}
	if h.dataAt > size {
		return nil, fmt.Errorf("its header claims %d bytes: %w", length, io.ErrUnexpectedEOF)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return nil, err
	}
	if err := h.parse(text); err != nil {
		return nil, err
	}
	return h, h.checkLayout(size - h.dataAt)
}

// parse goes key by key, since decoding into a map would hide a repeated name.
func (h *header) parse(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if first, _ := decoder.Token(); first != json.Delim('{') || !json.Valid(text) {
		return errors.New("its header is not a JSON object")
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		name, _ := key.(string)
		if name == metadataKey {
			if err := decoder.Decode(&h.metadata); err != nil {
				return fmt.Errorf("its metadata must be strings: %w", err)
			}
			continue
		}
		if _, seen := h.entries[name]; seen {
			return fmt.Errorf("it lists the tensor %.200q twice", name)
		}
		var e entry
		if err = decoder.Decode(&e); err == nil {
			err = e.check()
		}
		if err != nil {
			return fmt.Errorf("the tensor %.200q: %w", name, err)
		}
		h.entries[name] = e
	}
	return nil
}

func (e entry) check() error {
	switch {
	case e.DType == "" || e.Shape == nil || len(e.Offsets) != 2:
		return errors.New("it needs a dtype, a shape and two data_offsets")
	case len(e.Shape) > maxRank:
		return fmt.Errorf("it has %d axes, and the limit is %d", len(e.Shape), maxRank)
	case e.Offsets[0] < 0 || e.Offsets[1] < e.Offsets[0]:
		return fmt.Errorf("its data_offsets %v are not a range", e.Offsets)
	}
	dtype, known := dtypes[e.DType]
	size, err := filecheck.ByteSize(e.Shape, dtype.Size())
	if err == nil && known && int64(size) != e.size() {
		return fmt.Errorf("%v%v needs %d bytes, but it has %d", dtype, tf.Shape(e.Shape), size, e.size())
	}
	return err
}

func (e entry) size() int64 { return e.Offsets[1] - e.Offsets[0] }

// checkLayout requires the tensors to fill the data exactly, so that a small file cannot describe much memory.
func (h *header) checkLayout(dataSize int64) error {
	end := int64(0)
	for _, name := range slices.SortedFunc(maps.Keys(h.entries), func(a, b string) int {
		return cmp.Or(slices.Compare(h.entries[a].Offsets, h.entries[b].Offsets), cmp.Compare(a, b))
	}) {
		offsets := h.entries[name].Offsets
		if offsets[0] != end {
			return fmt.Errorf("the tensor %.200q starts at %d, but the one before it ends at %d", name, offsets[0], end)
		}
		end = offsets[1]
	}
	switch {
	case end > dataSize:
		return fmt.Errorf("its tensors need %d bytes, but it has %d: %w", end, dataSize, io.ErrUnexpectedEOF)
	case end < dataSize:
		return fmt.Errorf("it has %d bytes after its last tensor", dataSize-end)
	}
	return nil
}

// encodeHeader returns what precedes the data of tensors that are stored in this order.
func encodeHeader(specs []tf.Spec, metadata map[string]string) ([]byte, error) {
	fields, end := map[string]any{}, int64(0)
	if len(metadata) > 0 {
		fields[metadataKey] = metadata
	}
	for _, spec := range specs {
		start := end
		end += byteSize(spec)
		fields[spec.Name] = entry{dtypeCode(spec.DType), append([]int{}, spec.Shape...), []int64{start, end}}
	}
	text, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	text = append(text, bytes.Repeat([]byte{' '}, -len(text)&7)...) // Readers that map the file need aligned data.
	if len(text) > maxHeader {
		return nil, fmt.Errorf("the header would have %d bytes, and the limit is %d", len(text), maxHeader)
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), nil
}

// dtypeCode returns the format's name for a type, or "" if it has none.
func dtypeCode(dtype tf.DType) string {
	for code, d := range dtypes {
		if d == dtype {
			return code
		}
	}
	return ""
}

func byteSize(spec tf.Spec) int64 { return int64(spec.Shape.Size()) * int64(spec.DType.Size()) }
