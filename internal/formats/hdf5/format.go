package hdf5

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

const (
	signature      = "\x89HDF\r\n\x1a\n"
	superblockSize = 96
	undefined      = math.MaxUint64 // The address of nothing.
	heapHeaderSize = 16             // Of a global heap, and of each object in it.
	stringRefSize  = 16             // A length, a global heap's address and an index.
)

// The kinds of message in an object header.
const (
	msgDataspace     = 0x01
	msgLinkInfo      = 0x02
	msgDatatype      = 0x03
	msgLink          = 0x06
	msgExternalFiles = 0x07
	msgLayout        = 0x08
	msgGroupInfo     = 0x0a
	msgFilters       = 0x0b
	msgAttribute     = 0x0c
	msgContinuation  = 0x10
	msgSymbolTable   = 0x11
	msgAttributeInfo = 0x15
)

// The ways to store a dataset's elements.
const (
	layoutCompact = iota
	layoutContiguous
	layoutChunked
	layoutVirtual
)

var le = binary.LittleEndian

// pad8 rounds n up to a multiple of eight.
func pad8(n uint64) uint64 { return (n + 7) &^ 7 }

// cursor takes little-endian fields from a block. Past the end it gives zeros
// and sets short, so that a parser checks once.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.rest, c.short = nil, true
		return nil
	}
	b := c.rest[:n:n]
	c.rest = c.rest[n:]
	return b
}

func (c *cursor) uint(width uint64) uint64 {
	var b [8]byte
	copy(b[:], c.take(width))
	return le.Uint64(b[:])
}

func (c *cursor) check(what string) error {
	if c.short {
		return damagedf("%s is incomplete", what)
	}
	return nil
}

// source reads blocks of a file on a budget. The blocks of an intact object do
// not overlap, so running out of it means a cycle or a false size.
type source struct {
	r      io.ReaderAt
	size   uint64
	budget uint64
}

func (s *source) contains(what string, address, n uint64) error {
	if address > s.size || n > s.size-address {
		return damagedf("%s claims %d bytes at offset %d, but the file has %d", what, n, address, s.size)
	}
	return nil
}

func (s *source) read(what string, address, n uint64) (*cursor, error) {
	if err := s.contains(what, address, n); err != nil {
		return nil, err
	}
	if n > s.budget {
		return nil, damagedf("%s at offset %d is part of a cycle, or past the limit of %d bytes of metadata", what, address, maxMetadata)
	}
	s.budget -= n
	block := make([]byte, n)
	if _, err := io.ReadFull(io.NewSectionReader(s.r, int64(address), int64(n)), block); err != nil {
		return nil, fmt.Errorf("reading %s: %w", what, err)
	}
	return &cursor{rest: block}, nil
}

// readTagged reads a block that must start with tag, and skips the tag.
func (s *source) readTagged(what, tag string, address, n uint64) (*cursor, error) {
	c, err := s.read(what, address, n)
	if err != nil {
		return nil, err
	}
	if string(c.take(uint64(len(tag)))) != tag {
		return nil, damagedf("expected %s at offset %d", what, address)
	}
	return c, nil
}
