package bundle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tfgopher/tfgopher/internal/formats/tfrecord"
)

// The index is a LevelDB table: blocks of sorted entries, a block that lists
// those blocks, and a footer that points to the list.
const (
	footerSize  = 48
	trailerSize = 5 // A compression byte and a checksum follow each block.
	tableMagic  = 0xdb4775248b80fb57

	notCompressed, snappyCompressed = 0, 1
)

var errDamaged = errors.New("an entry is damaged")

// readTable calls visit for each entry, in the order of the keys.
func readTable(file []byte, visit func(key string, value []byte) error) error {
	if len(file) < footerSize || binary.LittleEndian.Uint64(file[len(file)-8:]) != tableMagic {
		return errors.New("its footer is missing, so it is cut short or of another format")
	}
	footer := cursor{data: file[len(file)-footerSize:]}
	footer.number() // Skip the place of the metadata block, which is empty.
	footer.number()
	// TensorFlow searches by halves, so out of order it could find an entry that was not checked.
	var last *string
	return readBlock(file, footer, func(_ string, place []byte) error {
		return readBlock(file, cursor{data: place}, func(key string, value []byte) error {
			if last != nil && key <= *last {
				return errors.New("the entries are out of order")
			}
			last = &key
			return visit(key, value)
		})
	})
}

// readBlock visits the entries of the block whose offset and size are next in place.
func readBlock(file []byte, place cursor, visit func(key string, value []byte) error) error {
	rest := cursor{data: file}
	rest.take(place.number())
	block, trailer := rest.take(place.number()), rest.take(trailerSize)
	if place.failed || rest.failed {
		return io.ErrUnexpectedEOF
	}
	if tfrecord.Checksum(slices.Concat(block, trailer[:1])) != binary.LittleEndian.Uint32(trailer[1:]) {
		return errors.New("its checksum does not match")
	}
	switch trailer[0] {
	case notCompressed:
	case snappyCompressed:
		var err error
		if block, err = decompress(block); err != nil {
			return err
		}
	default:
		return fmt.Errorf("a block has the unknown compression %d", trailer[0])
	}
	if len(block) < 4 {
		return errDamaged
	}
	// The block ends with offsets for a binary search, and their count.
	end := int64(len(block)) - 4*(1+int64(binary.LittleEndian.Uint32(block[len(block)-4:])))
	if end < 0 {
		return errDamaged
	}
	var key []byte
	for entries := (cursor{data: block[:end]}); len(entries.data) > 0; {
		shared, fresh, size := entries.number(), entries.number(), entries.number()
		suffix, value := entries.take(fresh), entries.take(size)
		if entries.failed || shared > uint64(len(key)) {
			return errDamaged
		}
		key = append(key[:shared], suffix...)
		if err := visit(string(key), value); err != nil {
			return fmt.Errorf("entry %.200q: %w", key, err)
		}
	}
	return nil
}

// A cursor reads from data, and notes when that runs out.
type cursor struct {
	data   []byte
	failed bool
}

func (c *cursor) number() uint64 {
	value, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.failed = true
		return 0
	}
	c.data = c.data[size:]
	return value
}

// fixed reads a little-endian number of size bytes.
func (c *cursor) fixed(size uint64) (value uint64) {
	for i, b := range c.take(size) {
		value |= uint64(b) << (8 * i)
	}
	return value
}

func (c *cursor) take(size uint64) []byte {
	if size > uint64(len(c.data)) {
		c.failed = true
		return nil
	}
	taken := c.data[:size]
	c.data = c.data[size:]
	return taken
}
