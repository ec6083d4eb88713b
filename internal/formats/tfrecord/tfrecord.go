// Package tfrecord reads and writes the framing of TFRecord files. A record is
// its length in 8 bytes, a checksum of that length, the data, and its checksum.
package tfrecord

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/tfgopher/tfgopher/internal/filecheck"
)

// Format names the files in messages.
const Format filecheck.Format = "a TFRecord file"

const (
	// HeaderSize is the size of a record's length with its checksum.
	HeaderSize = 12
	// MaxSize is the size of the largest record that is read or written.
	MaxSize = 1 << 30
	// A larger record takes memory only as its bytes arrive.
	trustedSize = 1 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is CRC-32C, masked as in records and in the index of a checkpoint.
func Checksum(data []byte) uint32 {
	crc := crc32.Checksum(data, castagnoli)
	return (crc>>15 | crc<<17) + 0xa282ead8
}

// HasHeader reports whether data starts with a record's header.
func HasHeader(data []byte) bool {
	return len(data) >= HeaderSize && Checksum(data[:8]) == binary.LittleEndian.Uint32(data[8:])
}

// Write writes one record.
func Write(w io.Writer, record []byte) error {
	if err := checkSize(uint64(len(record))); err != nil {
		return err
	}
	header := binary.LittleEndian.AppendUint64(nil, uint64(len(record)))
	header = binary.LittleEndian.AppendUint32(header, Checksum(header))
	for _, part := range [][]byte{header, record, binary.LittleEndian.AppendUint32(nil, Checksum(record))} {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// Read returns the next record of r, which should be buffered, or io.EOF after the last.
func Read(r io.Reader) ([]byte, error) {
	var header [HeaderSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	if !HasHeader(header[:]) {
		return nil, errors.New("the checksum of its length is wrong")
	}
	size := binary.LittleEndian.Uint64(header[:])
	if err := checkSize(size); err != nil {
		return nil, err
	}
	data, err := readExactly(r, int64(size)+crc32.Size)
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	if Checksum(data[:size]) != binary.LittleEndian.Uint32(data[size:]) {
		return nil, errors.New("the checksum of its data is wrong")
	}
	return data[:size:size], nil
}

func checkSize(size uint64) error {
	if size > MaxSize {
		return fmt.Errorf("a record of %d bytes is over the limit of 1 GiB", size)
	}
	return nil
}

func readExactly(r io.Reader, size int64) ([]byte, error) {
	if size <= trustedSize {
		data := make([]byte, size)
		_, err := io.ReadFull(r, data)
		return data, err
	}
	var buffer bytes.Buffer
	_, err := io.CopyN(&buffer, r, size)
	return buffer.Bytes(), err
}
