package hdf5

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/filecheck"
)

// Write writes a file with the given root. It needs no seeking, so w may be an
// entry of a zip archive, and it checks the whole tree before the first byte.
// Equal trees give equal bytes.
func Write(w io.Writer, root *Group) error {
	p := plan{end: superblockSize}
	address, err := p.addGroup(root, "", 0)
	if err != nil {
		return err
	}
	out := &countingWriter{w: bufio.NewWriter(w)}
	if _, err := out.Write(encodeSuperblock(address, p.end)); err != nil {
		return err
	}
	for _, write := range p.blocks {
		if err := write(out); err != nil {
			return err
		}
		if _, err := out.Write(make([]byte, pad8(out.count)-out.count)); err != nil {
			return err
		}
	}
	return out.w.Flush()
}

type countingWriter struct {
	w     *bufio.Writer
	count uint64
}

func (c *countingWriter) Write(b []byte) (int, error) {
	n, err := c.w.Write(b)
	c.count += uint64(n)
	return n, err
}

func encodeSuperblock(root, end uint64) []byte {
	const leafFanOut, nodeFanOut = 4, 16 // The HDF5 library's defaults.
	b := append([]byte(signature), 0, 0, 0, 0, 0, 8, 8, 0, leafFanOut, 0, nodeFanOut, 0, 0, 0, 0, 0)
	return appendAddresses(b, 0, undefined, end, undefined, 0, root, 0, 0, 0)
}

func appendAddresses(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = le.AppendUint64(b, v)
	}
	return b
}

func appendPadded(b, field []byte) []byte {
	return append(append(b, field...), make([]byte, -len(field)&7)...)
}

// plan gives each block of the file its address. Children come before their
// parents, so every address is known by the time a header needs it.
type plan struct {
	blocks []func(*countingWriter) error
	end    uint64
	heap   heapWriter
}

func (p *plan) add(size int, write func(*countingWriter) error) uint64 {
	address := p.end
	p.blocks, p.end = append(p.blocks, write), p.end+pad8(uint64(size))
	return address
}

func (p *plan) addBytes(block []byte) uint64 {
	return p.add(len(block), func(w *countingWriter) error {
		_, err := w.Write(block)
		return err
	})
}

var errTooManyMessages = fmt.Errorf("its children and attributes exceed the limit of %d, or of %d bytes", maxMessages, maxMetadata)

// addGroup stores children as link messages, which need no B-tree or heap.
func (p *plan) addGroup(g *Group, path string, depth int) (uint64, error) {
	messages := []message{
		{kind: msgLinkInfo, body: appendAddresses([]byte{0, 0}, undefined, undefined)},
		{kind: msgGroupInfo, body: []byte{0, 0}},
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(g.groups)), maps.Keys(g.datasets))
	if len(names) > maxMessages {
		return 0, fmt.Errorf("%q: %w", path+"/", errTooManyMessages)
	}
	slices.Sort(names)
	for _, name := range names {
		address, err := p.addChild(g, name, path+"/"+name, depth+1)
		if err != nil {
			return 0, err
		}
		const wideLengthAndCharset, utf8 = 0x11, 1
		body := le.AppendUint16([]byte{1, wideLengthAndCharset, utf8}, uint16(len(name)))
		messages = append(messages, message{kind: msgLink, body: le.AppendUint64(append(body, name...), address)})
	}
	address, err := p.addHeader(messages, g.attrs)
	if err != nil {
		return 0, fmt.Errorf("%q: %w", path+"/", err)
	}
	return address, nil
}

func (p *plan) addChild(g *Group, name, path string, depth int) (address uint64, err error) {
	dataset, isDataset := g.datasets[name]
	switch err = checkName(name); {
	case err != nil:
	case depth > maxDepth:
		err = fmt.Errorf("groups are nested deeper than the limit of %d", maxDepth)
	case !isDataset:
		return p.addGroup(g.groups[name], path, depth)
	case g.groups[name] != nil:
		err = errors.New("it is both a group and a dataset")
	default:
		address, err = p.addDataset(dataset, path)
	}
	if err != nil {
		return 0, fmt.Errorf("%q: %w", path, err)
	}
	return address, nil
}

func (p *plan) addDataset(d Dataset, path string) (uint64, error) {
	v, err := p.encode(d.Array, d.Stream != nil)
	if err != nil {
		return 0, err
	}
	var address uint64
	if d.Stream != nil {
		address = p.add(v.size, func(w *countingWriter) error {
			start := w.count
			if err := d.Stream(w); err != nil {
				return fmt.Errorf("%q: %w", path, err)
			}
			if n := w.count - start; n != uint64(v.size) {
				return fmt.Errorf("%q: %s %v needs %d bytes, but %d came", path, d.DType, d.Shape, v.size, n)
			}
			return nil
		})
	} else {
		address = p.addBytes(v.data)
	}
	if v.size == 0 {
		address = undefined
	}
	return p.addHeader([]message{
		{kind: msgDataspace, body: v.dataspace},
		{kind: msgDatatype, body: v.datatype},
		{kind: msgLayout, body: appendAddresses([]byte{3, layoutContiguous}, address, uint64(v.size))},
	}, d.Attrs)
}

func (p *plan) addHeader(messages []message, attrs map[string]Array) (uint64, error) {
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		body, err := p.encodeAttribute(name, attrs[name])
		if err != nil {
			return 0, fmt.Errorf("attribute %.80q: %w", name, err)
		}
		messages = append(messages, message{kind: msgAttribute, body: body})
	}
	const prefixSize, fixedMessages = 16, 2
	header := make([]byte, prefixSize)
	for _, m := range messages {
		header = le.AppendUint16(header, uint16(m.kind))
		header = le.AppendUint16(header, uint16(pad8(uint64(len(m.body)))))
		header = appendPadded(le.AppendUint32(header, 0), m.body)
	}
	if len(messages)-fixedMessages > maxMessages || len(header) > maxMetadata {
		return 0, errTooManyMessages
	}
	header[0], header[4] = 1, 1 // The version, and the number of links to the object.
	le.PutUint16(header[2:], uint16(len(messages)))
	le.PutUint32(header[8:], uint32(len(header)-prefixSize))
	return p.addBytes(header), nil
}

func (p *plan) encodeAttribute(name string, a Array) ([]byte, error) {
	if name == "" || len(name) > maxName || strings.Contains(name, "\x00") {
		return nil, fmt.Errorf("a name needs 1 to %d bytes, and no zero byte", maxName)
	}
	v, err := p.encode(a, false)
	if err != nil {
		return nil, err
	}
	fields := [][]byte{[]byte(name + "\x00"), v.datatype, v.dataspace}
	body := []byte{1, 0}
	for _, field := range fields {
		body = le.AppendUint16(body, uint16(len(field)))
	}
	for _, field := range fields {
		body = appendPadded(body, field)
	}
	if size := pad8(uint64(len(body) + v.size)); size > math.MaxUint16 {
		return nil, fmt.Errorf("it takes %d bytes, and the limit is %d", size, math.MaxUint16)
	}
	return append(body, v.data...), nil
}

// encoded is a value as the file holds it.
type encoded struct {
	datatype, dataspace, data []byte
	size                      int
}

func (p *plan) encode(a Array, streamed bool) (v encoded, err error) {
	var itemSize int
	if v.datatype, itemSize, err = encodeDatatype(a); err != nil {
		return v, err
	}
	if v.dataspace, err = encodeDataspace(a.Shape); err != nil {
		return v, err
	}
	if v.size, err = filecheck.ByteSize(a.Shape, itemSize); err != nil {
		return v, err
	}
	if a.DType != String && a.DType != FixedString {
		if v.data = a.Data; !streamed && len(a.Data) != v.size {
			return v, fmt.Errorf("%s %v needs %d bytes, but %d came", a.DType, a.Shape, v.size, len(a.Data))
		}
		return v, nil
	}
	if streamed {
		return v, errors.New("strings cannot be streamed")
	}
	if len(a.Strings) != v.size/itemSize {
		return v, fmt.Errorf("the shape %v needs %d strings, but %d came", a.Shape, v.size/itemSize, len(a.Strings))
	}
	v.data = make([]byte, 0, v.size)
	for _, s := range a.Strings {
		switch {
		case len(s) > math.MaxInt32:
			return v, fmt.Errorf("a string has %d bytes, and the limit is %d", len(s), math.MaxInt32)
		case a.DType == String && !strings.Contains(s, "\x00"):
			v.data = p.addString(v.data, s)
		case a.DType == FixedString && !strings.HasSuffix(s, "\x00"):
			v.data = append(append(v.data, s...), make([]byte, itemSize-len(s))...)
		default:
			return v, fmt.Errorf("the string %.80q would be cut at its zero byte", s)
		}
	}
	return v, nil
}
