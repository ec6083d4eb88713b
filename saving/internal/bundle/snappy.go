package bundle

// maxExpansion is the most that Snappy can give: 64 bytes for 3.
const maxExpansion = 22

// decompress decodes a Snappy block, as some builds of TensorFlow write them.
// It is here, rather than taken from a module, to keep programs that load models light.
func decompress(block []byte) ([]byte, error) {
	in := cursor{data: block}
	size := in.number()
	if size > maxExpansion*uint64(len(block)) {
		return nil, errDamaged
	}
	out := make([]byte, 0, size)
	for len(in.data) > 0 && !in.failed {
		tag := in.fixed(1)
		length, distance := tag>>2+1, uint64(0)
		switch tag & 3 {
		case 0: // Literal bytes.
			if length > 60 {
				length = in.fixed(length-60) + 1
			}
			out = append(out, in.take(length)...)
			continue
		case 1:
			length, distance = tag>>2&7+4, tag>>5<<8|in.fixed(1)
		case 2:
			distance = in.fixed(2)
		case 3:
			distance = in.fixed(4)
		}
		if distance == 0 || distance > uint64(len(out)) {
			return nil, errDamaged
		}
		for range length { // The copy may overlap what it writes.
			out = append(out, out[uint64(len(out))-distance])
		}
	}
	if in.failed || uint64(len(out)) != size {
		return nil, errDamaged
	}
	return out, nil
}
