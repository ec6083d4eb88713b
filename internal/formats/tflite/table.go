package tflite

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A decoder follows the offsets of a flatbuffer, which Go's flatbuffers package does
// without checking them. After its first error, everything reads as empty.
type decoder struct {
	file []byte
	// budget is how many more bytes may be decoded. Offsets may all lead to one table,
	// so that a small file would otherwise stand for a huge model.
	budget int
	err    error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) spend(bytes int) bool {
	if d.budget -= bytes; d.budget < 0 {
		d.fail(errors.New("the file's parts overlap, and describe more than it can hold"))
	}
	return d.err == nil
}

func (d *decoder) bytes(at, size int) []byte {
	if at < 0 || size < 0 || size > len(d.file) || at > len(d.file)-size {
		d.fail(fmt.Errorf("it has %d bytes, and refers to %d at offset %d, so it may also be damaged: %w", len(d.file), size, at, io.ErrUnexpectedEOF))
	}
	if d.err != nil {
		return nil
	}
	return d.file[at : at+size : at+size]
}

// unsigned reads a number of size bytes.
func (d *decoder) unsigned(at, size int) int {
	var word [8]byte
	copy(word[:], d.bytes(at, size))
	return int(binary.LittleEndian.Uint64(word[:]))
}

func (d *decoder) follow(at int) int { return at + d.unsigned(at, 4) }

// A table whose vtable has no size is absent, and has no fields.
type table struct {
	*decoder
	at, vtable, vtableSize int
}

func (d *decoder) tableAt(at int) table {
	d.spend(8)
	vtable := at - int(int32(d.unsigned(at, 4)))
	return table{d, at, vtable, d.unsigned(vtable, 2)}
}

// field returns the place of a field in the file, or 0.
func (t table) field(slot int) int {
	if entry := 4 + 2*slot; entry+2 <= t.vtableSize {
		if distance := t.unsigned(t.vtable+entry, 2); distance != 0 {
			return t.at + distance
		}
	}
	return 0
}

func (t table) has(slot int) bool { return t.field(slot) != 0 }

// number reads an unsigned field of size bytes, which is 0 if absent.
func (t table) number(slot, size int) int {
	if at := t.field(slot); at != 0 {
		return t.unsigned(at, size)
	}
	return 0
}

func (t table) child(slot int) table {
	if at := t.field(slot); at != 0 {
		return t.tableAt(t.follow(at))
	}
	return table{decoder: t.decoder}
}

// vector returns the place and the bytes of a vector whose elements take size bytes.
func (t table) vector(slot, size int) (at int, data []byte) {
	if at = t.field(slot); at == 0 {
		return 0, nil
	}
	at = t.follow(at)
	return at + 4, t.bytes(at+4, size*t.unsigned(at, 4))
}

// copied is vector for bytes that the caller will copy.
func (t table) copied(slot, size int) []byte {
	if _, data := t.vector(slot, size); t.spend(len(data)) {
		return data
	}
	return nil
}

func (t table) text(slot int) string { return string(t.copied(slot, 1)) }

func numbers[T int32 | int64 | float32](t table, slot int) []T {
	size := binary.Size(T(0))
	data := t.copied(slot, size)
	if len(data) == 0 {
		return nil
	}
	values := make([]T, len(data)/size)
	_, _ = binary.Decode(data, binary.LittleEndian, values) // The sizes agree.
	return values
}

func (t table) ints(slot int) []int { return convert[int](numbers[int32](t, slot)) }

func children[T any](t table, slot int, decode func(table) T) (items []T) {
	at, data := t.vector(slot, 4)
	for i := 0; i < len(data) && t.err == nil; i += 4 {
		items = append(items, decode(t.tableAt(t.follow(at+i))))
	}
	return items
}
