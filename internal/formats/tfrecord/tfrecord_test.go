package tfrecord

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
)

func framed(t testing.TB, record []byte) []byte {
	var b bytes.Buffer
	if err := Write(&b, record); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestRoundTrip(t *testing.T) {
	for _, size := range []int{0, 1, trustedSize + 1} {
		want := bytes.Repeat([]byte{7}, size)
		r := bytes.NewReader(framed(t, want))
		if got, err := Read(r); err != nil || !bytes.Equal(got, want) {
			t.Errorf("size %d: got %d bytes, %v", size, len(got), err)
		}
		if _, err := Read(r); err != io.EOF {
			t.Errorf("size %d: after the record came %v, want EOF", size, err)
		}
	}
}

func TestEveryCutAndChangedByteIsNoticed(t *testing.T) {
	data := framed(t, []byte("hello"))
	for i := range data {
		if _, err := Read(bytes.NewReader(data[:i])); i > 0 && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut at %d: %v", i, err)
		}
		changed := bytes.Clone(data)
		changed[i] ^= 1
		if _, err := Read(bytes.NewReader(changed)); err == nil || !strings.Contains(err.Error(), "checksum") {
			t.Errorf("changed byte %d: %v", i, err)
		}
	}
}

func TestClaimedSizeTakesNoMemory(t *testing.T) {
	for size, want := range map[uint64]string{MaxSize: "unexpected EOF", MaxSize + 1: "limit", 1<<64 - 1: "limit"} {
		header := binary.LittleEndian.AppendUint64(nil, size)
		header = binary.LittleEndian.AppendUint32(header, Checksum(header))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Read(bytes.NewReader(header))
		runtime.ReadMemStats(&after)
		if taken := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), want) || taken > trustedSize {
			t.Errorf("size %d: %v after taking %d bytes, want %q", size, err, taken, want)
		}
	}
}
