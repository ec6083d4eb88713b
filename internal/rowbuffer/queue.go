package rowbuffer

import (
	"io"
	"syscall"

	"github.com/tfgopher/tfgopher/tf"
)

// A byteQueue is written to its end and then read once. Its blocks are mapped from
// the system, since neither Go's heap nor malloc gives freed memory back at once.
type byteQueue struct {
	blocks [][]byte
	offset int   // of the next byte to read, in the first block
	err    error // of the first write that failed
}

const blockSize = 1 << 20

func (q *byteQueue) write(data []byte) {
	for len(data) > 0 && q.err == nil {
		if n := len(q.blocks); n == 0 || len(q.blocks[n-1]) == blockSize {
			block, err := syscall.Mmap(-1, 0, blockSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
			if err != nil {
				q.err = tf.Errorf(tf.ResourceExhausted, "out of memory after %d MiB of rows: %v", n, err)
				return
			}
			q.blocks = append(q.blocks, block[:0])
		}
		last := &q.blocks[len(q.blocks)-1]
		n := min(len(data), blockSize-len(*last))
		*last, data = append(*last, data[:n]...), data[n:]
	}
}

func (q *byteQueue) Read(into []byte) (int, error) {
	if len(q.blocks) == 0 {
		return 0, io.EOF
	}
	n := copy(into, q.blocks[0][q.offset:])
	if q.offset += n; q.offset == len(q.blocks[0]) {
		q.dropFirst()
	}
	return n, nil
}

func (q *byteQueue) ReadByte() (byte, error) {
	var one [1]byte
	_, err := q.Read(one[:])
	return one[0], err
}

func (q *byteQueue) dropFirst() {
	_ = syscall.Munmap(q.blocks[0][:blockSize]) // It fails only for what is not a mapping.
	q.blocks, q.offset = q.blocks[1:], 0
}

func (q *byteQueue) close() {
	for len(q.blocks) > 0 {
		q.dropFirst()
	}
}
