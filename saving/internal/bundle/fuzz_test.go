package bundle

import (
	"encoding/binary"
	"os"
	"testing"

	"github.com/tfgopher/tfgopher/internal/formats/tfrecord"
)

func FuzzIndex(f *testing.F) {
	index, err := os.ReadFile("../../../examples/service/model/variables/variables.index")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(index, byte(0))
	f.Add([]byte("\x09\x10abcde\x01\x05"), byte(1))
	f.Fuzz(func(t *testing.T, data []byte, compression byte) {
		x := &Index{Entries: map[string]Entry{}, ends: map[int]int64{}}
		if readTable(data, x.add) == nil {
			_ = x.checkClaims()
		}
		// A checksum stops most changes, so the bytes also go in as a block with the right one.
		block := append(data[:len(data):len(data)], compression)
		block = binary.LittleEndian.AppendUint32(block, tfrecord.Checksum(block))
		if readBlock(block, cursor{data: binary.AppendUvarint([]byte{0}, uint64(len(data)))}, x.add) == nil {
			_ = x.checkClaims()
		}
		if plain, err := decompress(data); err == nil && len(plain) > maxExpansion*len(data) {
			t.Errorf("%d bytes became %d", len(data), len(plain))
		}
	})
}
