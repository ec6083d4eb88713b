// Package rowbuffer gathers rows, of a number not known beforehand, into tensors.
// It never holds the values twice: the rows' memory returns to the system as the
// tensors' memory is first touched.
package rowbuffer

import (
	"encoding/binary"
	"io"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// Buffer holds rows. Set Row before the first is appended, and close it after use.
type Buffer struct {
	Row   []tf.Spec // what one row has of each tensor
	rows  int
	bytes int
	queue byteQueue // row after row; each string follows its length
}

// RowBytes returns the mean size of the rows so far.
func (b *Buffer) RowBytes() int { return b.bytes / max(b.rows, 1) }

// Close frees the rows.
func (b *Buffer) Close() { b.queue.close() }

// Append copies rows from tensors, which hold exactly so many of [Buffer.Row].
func (b *Buffer) Append(tensors []*tf.Tensor, rows int) error {
	values, err := xslices.TryMap(tensors, host.Read)
	if err != nil {
		return err
	}
	var length [binary.MaxVarintLen64]byte
	for row := range rows {
		for _, v := range values {
			b.write(nthPart(v.Data, row, rows))
			for _, text := range nthPart(v.Strings, row, rows) {
				b.write(binary.AppendUvarint(length[:0], uint64(len(text))))
				b.write([]byte(text))
			}
		}
	}
	b.rows += rows
	return b.queue.err
}

func (b *Buffer) write(data []byte) {
	b.bytes += len(data)
	b.queue.write(data)
}

func nthPart[T any](all []T, n, parts int) []T {
	size := len(all) / parts
	return all[n*size:][:size]
}

// Tensors moves all rows into tensors, whose first axis counts them. It may be called once.
func (b *Buffer) Tensors() (tensors []*tf.Tensor, err error) {
	natives, data := make([]libtf.Tensor, len(b.Row)), make([][]byte, len(b.Row))
	defer func() {
		for _, native := range natives {
			native.Delete()
		}
	}()
	for i, spec := range b.Row {
		if natives[i], err = libtf.AllocateTensor(libtf.DataType(spec.DType), append([]int{b.rows}, spec.Shape...)); err != nil {
			return nil, base.Wrap(err)
		}
		data[i] = natives[i].Data()
	}
	for row := range b.rows {
		for i, spec := range b.Row {
			if spec.DType == tf.String {
				err = b.readStrings(natives[i], row*spec.Shape.Size(), spec.Shape.Size())
			} else {
				_, err = io.ReadFull(&b.queue, nthPart(data[i], row, b.rows))
			}
			if err != nil {
				return nil, err
			}
		}
	}
	tensors = bridge.Wrap(xslices.Map(natives, engine.FromHost))
	natives = nil
	if err := tensorlist.FirstError(tensors); err != nil {
		tensorlist.CloseAll(tensors)
		return nil, err
	}
	return tensors, nil
}

func (b *Buffer) readStrings(into libtf.Tensor, first, count int) error {
	for i := range count {
		length, err := binary.ReadUvarint(&b.queue)
		if err != nil {
			return err
		}
		text := make([]byte, length)
		if _, err := io.ReadFull(&b.queue, text); err != nil {
			return err
		}
		into.SetString(first+i, text)
	}
	return nil
}
