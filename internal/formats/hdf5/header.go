package hdf5

// message is one entry of an object header.
type message struct {
	kind, flags uint64
	body        []byte
}

const (
	flagShared         = 0x02 // The body points to a message stored elsewhere.
	flagMustUnderstand = 0x80
)

// load reads the object's header and, for a group, its list of children.
func (o *Object) load() error {
	depth := 0
	for p := o.parent; p != nil; p = p.parent {
		if p.address == o.address {
			return damagedf("a cycle of groups leads back to %q", p.Path())
		}
		if depth++; depth > maxDepth {
			return damagedf("groups are nested deeper than the limit of %d", maxDepth)
		}
	}
	s := o.file
	budget := min(2*s.size, maxMetadata)
	s.budget = budget
	o.attrs, o.dataset = map[string]attribute{}, map[uint64]message{}
	if err := o.readHeader(&s); err != nil {
		return err
	}
	o.cost = budget - s.budget
	if _, hasLayout := o.dataset[msgLayout]; hasLayout == o.IsGroup() {
		return unsupported("an object that is neither group nor dataset, such as a named datatype")
	}
	return nil
}

func (o *Object) readHeader(s *source) error {
	const prefixSize, messageHeaderSize = 16, 8
	prefix, err := s.read("an object header", o.address, prefixSize)
	if err != nil {
		return err
	}
	if string(prefix.rest[:4]) == "OHDR" {
		return unsupported("version-2 object headers; save the file without h5py's libver and track_order")
	}
	if prefix.uint(1) != 1 {
		return damagedf("expected an object header at offset %d", o.address)
	}
	prefix.take(7)
	type block struct{ address, size uint64 }
	for blocks := []block{{o.address + prefixSize, prefix.uint(4)}}; len(blocks) > 0; blocks = blocks[1:] {
		c, err := s.read("an object header", blocks[0].address, blocks[0].size)
		if err != nil {
			return err
		}
		for len(c.rest) >= messageHeaderSize {
			kind, size, flags := c.uint(2), c.uint(2), c.uint(4)
			m := message{kind, flags, c.take(size)}
			if err := c.check("a header message"); err != nil {
				return err
			}
			if kind == msgContinuation {
				next := cursor{rest: m.body}
				blocks = append(blocks, block{next.uint(8), next.uint(8)})
				err = next.check("a header continuation")
			} else {
				err = o.addMessage(s, m)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *Object) addMessage(s *source, m message) error {
	c := &cursor{rest: m.body}
	if o.links == nil && (m.kind == msgSymbolTable || m.kind == msgLinkInfo || m.kind == msgLink) {
		o.links = map[string]link{}
	}
	switch m.kind {
	case msgDataspace, msgDatatype, msgLayout, msgFilters, msgExternalFiles:
		o.dataset[m.kind] = m
	case msgAttribute:
		return o.addAttribute(m)
	case msgSymbolTable:
		return o.addSymbolTable(s, c.uint(8), c.uint(8))
	case msgLink:
		return o.addLinkMessage(c)
	case msgLinkInfo:
		return refuseDense(c, 8, "groups")
	case msgAttributeInfo:
		return refuseDense(c, 2, "attributes")
	default:
		if m.flags&flagMustUnderstand != 0 {
			return unsupportedf("header message %#x", m.kind)
		}
	}
	return nil
}

// refuseDense checks that a link or attribute info message has no fractal heap.
func refuseDense(c *cursor, counterSize uint64, what string) error {
	if _, flags := c.uint(1), c.uint(1); flags&1 != 0 {
		c.take(counterSize)
	}
	if heap := c.uint(8); heap != undefined && !c.short {
		return unsupportedf("dense %s", what)
	}
	return c.check("an info message")
}
