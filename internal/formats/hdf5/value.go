package hdf5

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/filecheck"
)

const errShared = unsupported("named datatypes and shared messages")

// form is what a datatype and a dataspace say of a value.
type form struct {
	datatype
	shape []int
	bytes uint64
}

func parseForm(typeMessage, spaceMessage []byte) (f form, err error) {
	if f.datatype, err = parseDatatype(typeMessage); err != nil {
		return form{}, err
	}
	if f.shape, err = parseDataspace(spaceMessage); err != nil {
		return form{}, err
	}
	size, err := filecheck.ByteSize(f.shape, f.size)
	if err != nil {
		return form{}, damagedf("%w", err)
	}
	f.bytes = uint64(size)
	return f, nil
}

// storage is where a dataset's elements are: in its header, or at an address.
type storage struct {
	form
	inline  []byte
	address uint64
}

func (o *Object) storage() (s storage, err error) {
	_, filtered := o.dataset[msgFilters]
	_, external := o.dataset[msgExternalFiles]
	switch {
	case o.IsGroup():
		return s, errors.New("expected a dataset, but this is a group")
	case filtered:
		return s, unsupported("compression and other filters")
	case external:
		return s, unsupported("data in external files")
	case (o.dataset[msgDatatype].flags|o.dataset[msgDataspace].flags)&flagShared != 0:
		return s, errShared
	}
	if s.form, err = parseForm(o.dataset[msgDatatype].body, o.dataset[msgDataspace].body); err != nil {
		return s, err
	}
	c := cursor{rest: o.dataset[msgLayout].body}
	var stored uint64
	switch version, class := c.uint(1), c.uint(1); {
	case version != 3 && version != 4:
		return s, unsupportedf("layout version %d", version)
	case class == layoutCompact:
		stored = c.uint(2)
		s.inline = c.take(stored)
	case class == layoutContiguous:
		s.address, stored = c.uint(8), c.uint(8)
	case class == layoutChunked:
		return s, unsupported("chunked datasets")
	case class == layoutVirtual:
		return s, unsupported("virtual datasets")
	default:
		return s, damagedf("unknown layout %d", class)
	}
	switch {
	case c.short:
		return s, c.check("a layout")
	case stored != s.bytes:
		return s, damagedf("%s %v needs %d bytes, but %d are stored", s.name, s.shape, s.bytes, stored)
	case s.bytes == 0:
		s.inline = []byte{}
		return s, nil
	case s.address == undefined:
		return s, unsupported("datasets that were created but never written")
	}
	return s, o.file.contains("the dataset", s.address, s.bytes)
}

// Describe returns a dataset's type and shape without reading its elements.
func (o *Object) Describe() (DType, []int, error) {
	s, err := o.storage()
	if err != nil {
		return "", nil, o.wrap(err)
	}
	return s.name, s.shape, nil
}

// Read returns a dataset's value, in memory that the caller owns.
func (o *Object) Read() (Array, error) {
	s, err := o.storage()
	if err != nil {
		return Array{}, o.wrap(err)
	}
	c := &cursor{rest: bytes.Clone(s.inline)}
	if s.inline == nil {
		file := o.file
		file.budget = s.bytes
		if c, err = file.read("the dataset", s.address, s.bytes); err != nil {
			return Array{}, o.wrap(err)
		}
	}
	a, err := o.decode(s.form, c.rest)
	return a, o.wrap(err)
}

// attribute is parsed further only when read, so that one of an unsupported
// type does not spoil its object.
type attribute struct {
	shared                    bool
	datatype, dataspace, data []byte
}

func (o *Object) addAttribute(m message) error {
	if m.flags&flagShared != 0 {
		return errShared
	}
	c := cursor{rest: m.body}
	version, flags, nameSize, typeSize, spaceSize := c.uint(1), c.uint(1), c.uint(2), c.uint(2), c.uint(2)
	switch version {
	case 1:
		flags, nameSize, typeSize, spaceSize = 0, pad8(nameSize), pad8(typeSize), pad8(spaceSize)
	case 2:
	case 3:
		c.take(1) // The name's character set.
	default:
		return unsupportedf("attribute version %d", version)
	}
	name, _, _ := bytes.Cut(c.take(nameSize), []byte{0})
	a := attribute{shared: flags != 0, datatype: c.take(typeSize), dataspace: c.take(spaceSize)}
	a.data = c.rest
	if _, ok := o.attrs[string(name)]; ok {
		return damagedf("two attributes are called %.80q", name)
	}
	o.attrs[string(name)] = a
	return c.check("an attribute")
}

// Attrs returns the sorted names of the object's attributes.
func (o *Object) Attrs() []string { return slices.Sorted(maps.Keys(o.attrs)) }

// Attr returns an attribute's value. Note that h5py stores an empty list, even
// one meant for strings, as float64.
func (o *Object) Attr(name string) (Array, error) {
	attr, ok := o.attrs[name]
	if !ok {
		return Array{}, o.wrap(notFound("attribute", name, o.Attrs()))
	}
	a, err := o.readAttribute(attr)
	if err != nil {
		return Array{}, o.wrap(fmt.Errorf("attribute %q: %w", name, err))
	}
	return a, nil
}

func (o *Object) readAttribute(a attribute) (Array, error) {
	if a.shared {
		return Array{}, errShared
	}
	f, err := parseForm(a.datatype, a.dataspace)
	if err != nil {
		return Array{}, err
	}
	if f.bytes > uint64(len(a.data)) {
		return Array{}, damagedf("%s %v needs %d bytes, but %d are stored", f.name, f.shape, f.bytes, len(a.data))
	}
	return o.decode(f, bytes.Clone(a.data[:f.bytes]))
}

func (o *Object) decode(f form, raw []byte) (a Array, err error) {
	a = Array{DType: f.name, Shape: f.shape}
	switch f.name {
	case String:
		a.Strings, err = readHeapStrings(o.file, raw)
	case FixedString:
		a.Strings = splitFixedStrings(string(raw), f.datatype)
	default:
		a.Data = raw
		if f.name == "bool" && slices.ContainsFunc(raw, func(b byte) bool { return b > 1 }) {
			err = damagedf("a bool is neither 0 nor 1")
		}
	}
	if err != nil {
		return Array{}, err
	}
	return a, nil
}
