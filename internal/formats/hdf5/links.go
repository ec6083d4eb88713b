package hdf5

import "strings"

// link leads from a group to a child, unless it is of a kind that is refused.
type link struct {
	address uint64
	refused error
}

const (
	errSoftLink     = unsupported("soft links")
	errExternalLink = unsupported("external links")
)

func (o *Object) addLink(name string, l link) error {
	if err := checkName(name); err != nil {
		return damagedf("%w", err)
	}
	if _, ok := o.links[name]; ok {
		return damagedf("two children are called %q", name)
	}
	o.links[name] = l
	return nil
}

func (o *Object) addLinkMessage(c *cursor) error {
	const hasOrder, hasKind, hasCharset = 0x04, 0x08, 0x10
	const hard, soft = 0, 1
	version, flags := c.uint(1), c.uint(1)
	if version != 1 {
		return unsupportedf("link version %d", version)
	}
	kind := uint64(hard)
	if flags&hasKind != 0 {
		kind = c.uint(1)
	}
	if flags&hasOrder != 0 {
		c.take(8)
	}
	if flags&hasCharset != 0 {
		c.take(1)
	}
	name := string(c.take(c.uint(1 << (flags & 3))))
	var l link
	switch kind {
	case hard:
		l.address = c.uint(8)
	case soft:
		l.refused = errSoftLink
	default:
		l.refused = errExternalLink
	}
	if err := c.check("a link"); err != nil {
		return err
	}
	return o.addLink(name, l)
}

// symbolTable reads a group stored as a B-tree, with its names in a local heap.
type symbolTable struct {
	*source
	group     *Object
	names     string
	nameBytes int // Used so far. Names do not overlap, so they fit the heap.
}

func (o *Object) addSymbolTable(s *source, tree, heap uint64) error {
	c, err := s.readTagged("a local heap", "HEAP\x00", heap, 32)
	if err != nil {
		return err
	}
	c.take(3)
	size, _, address := c.uint(8), c.uint(8), c.uint(8)
	if c, err = s.read("a local heap", address, size); err != nil {
		return err
	}
	table := symbolTable{source: s, group: o, names: string(c.rest)}
	return table.addNode(tree, 1<<8)
}

func (t *symbolTable) addNode(address, parentLevel uint64) error {
	const headerSize, entrySize = 24, 16
	c, err := t.readTagged("a B-tree node", "TREE\x00", address, headerSize)
	if err != nil {
		return err
	}
	level, count := c.uint(1), c.uint(2)
	if level >= parentLevel {
		return damagedf("the B-tree at offset %d has a cycle or wrong levels", address)
	}
	if c, err = t.read("a B-tree node", address+headerSize, count*entrySize); err != nil {
		return err
	}
	for range count {
		if _, child := c.uint(8), c.uint(8); level > 0 {
			err = t.addNode(child, level)
		} else {
			err = t.addSymbols(child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *symbolTable) addSymbols(address uint64) error {
	const headerSize, entrySize, cachedSoftLink = 8, 40, 2
	c, err := t.readTagged("a symbol table", "SNOD\x01", address, headerSize)
	if err != nil {
		return err
	}
	_, count := c.uint(1), c.uint(2)
	if c, err = t.read("a symbol table", address+headerSize, count*entrySize); err != nil {
		return err
	}
	for range count {
		offset, l := c.uint(8), link{address: c.uint(8)}
		if c.uint(4) == cachedSoftLink {
			l.refused = errSoftLink
		}
		c.take(20)
		name, _, ended := strings.Cut(t.names[min(offset, uint64(len(t.names))):], "\x00")
		if t.nameBytes += len(name); !ended || t.nameBytes > len(t.names) {
			return damagedf("the names of a group do not fit their heap")
		}
		if err := t.group.addLink(name, l); err != nil {
			return err
		}
	}
	return nil
}
