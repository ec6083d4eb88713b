package hdf5

import "strings"

func splitFixedStrings(raw string, t datatype) []string {
	values := make([]string, len(raw)/t.size)
	for i := range values {
		switch s := raw[i*t.size:][:t.size]; t.padding {
		case padTerminated:
			values[i], _, _ = strings.Cut(s, "\x00")
		case padSpaces:
			values[i] = strings.TrimRight(s, " ")
		default:
			values[i] = strings.TrimRight(s, "\x00")
		}
	}
	return values
}

// readHeapStrings resolves references to variable-length strings.
func readHeapStrings(file source, refs []byte) ([]string, error) {
	file.budget = 2 * file.size
	heaps := map[uint64]map[uint64][]byte{}
	values := make([]string, len(refs)/stringRefSize)
	c, total := cursor{rest: refs}, uint64(0)
	for i := range values {
		length, address, index := c.uint(4), c.uint(8), c.uint(4)
		if length == 0 {
			continue
		}
		if total += length; total > file.size {
			return nil, damagedf("strings claim more bytes than the file has")
		}
		if heaps[address] == nil {
			heap, err := readGlobalHeap(&file, address)
			if err != nil {
				return nil, err
			}
			heaps[address] = heap
		}
		text := heaps[address][index]
		if uint64(len(text)) != length {
			return nil, damagedf("a string claims %d bytes, but its heap holds %d", length, len(text))
		}
		values[i] = string(text)
	}
	return values, nil
}

// readGlobalHeap returns the objects of a global heap by their index.
func readGlobalHeap(file *source, address uint64) (map[uint64][]byte, error) {
	c, err := file.readTagged("a global heap", "GCOL\x01", address, heapHeaderSize)
	if err != nil {
		return nil, err
	}
	c.take(3)
	if c, err = file.read("a global heap", address, c.uint(8)); err != nil {
		return nil, err
	}
	c.take(heapHeaderSize)
	objects := map[uint64][]byte{}
	for len(c.rest) >= heapHeaderSize {
		index, _, size := c.uint(2), c.uint(6), c.uint(8)
		if index == 0 { // The free space, which comes last.
			break
		}
		objects[index] = c.take(size)
		c.take(pad8(size) - size)
	}
	return objects, c.check("a global heap")
}

// heapWriter fills a global heap whose place in the file is already fixed.
type heapWriter struct {
	address uint64
	block   []byte
	used    uint64
	count   uint16
}

// addString stores s in a global heap and appends a reference to it to refs.
func (p *plan) addString(refs []byte, s string) []byte {
	// So small a heap cannot run out of 16-bit indexes.
	const minHeapSize = 4096
	h, need := &p.heap, heapHeaderSize+pad8(uint64(len(s)))
	if h.used+need+heapHeaderSize > uint64(len(h.block)) {
		block := make([]byte, max(minHeapSize, need+2*heapHeaderSize))
		copy(block, "GCOL\x01")
		le.PutUint64(block[8:], uint64(len(block)))
		*h = heapWriter{address: p.addBytes(block), block: block, used: heapHeaderSize}
	}
	h.count++
	object := h.block[h.used:]
	le.PutUint16(object, h.count)
	le.PutUint64(object[8:], uint64(len(s)))
	copy(object[heapHeaderSize:], s)
	h.used += need
	free := h.block[h.used:]
	le.PutUint64(free[8:], uint64(len(free)))

	refs = le.AppendUint32(refs, uint32(len(s)))
	refs = le.AppendUint64(refs, h.address)
	return le.AppendUint32(refs, uint32(h.count))
}
