package rowwise

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
)

// listRules give the last output of the ops on tensor lists and tensor arrays. A tensor
// array's content goes with its flow, which orders its reads and writes.
var listRules = map[opinfo.Axes]func(n *node) *fact{
	opinfo.NewList: func(n *node) *fact {
		count := n.inputs[len(n.inputs)-1]
		if !count.shared() {
			return nil
		}
		if n.position("max_num_elements") >= 0 || n.bool("dynamic_size") || len(count.elements) != 1 {
			return n.listOf(unknown, nil)
		}
		return n.listOf(count.elements[0], nil)
	},
	opinfo.ListFromTensor: func(n *node) *fact {
		x := n.inputs[n.position("tensor", "value")]
		if len(x.dims) == 0 || x.axis() == 0 || x.countsRows() {
			return nil
		}
		item := &fact{dtype: x.dtype, dims: x.dims[1:], outer: x.outer}
		if n.position("flow_in") < 0 {
			return n.listOf(x.dims[0], item)
		}
		return n.write(item)
	},
	opinfo.ListSet: func(n *node) *fact { return n.write(n.inputs[n.position("item", "tensor", "value")]) },
	opinfo.ListGet: func(n *node) *fact {
		if l := n.list(); l != nil {
			return l.item
		}
		return nil
	},
	opinfo.ListStack: func(n *node) *fact {
		l := n.list()
		switch {
		case l == nil || l.item == nil || l.item.countsRows():
			return nil
		case l.item.mixedBy != nil || l.item.dims == nil:
			return &fact{dtype: l.item.dtype, mixedBy: l.item.mixedBy}
		}
		length := l.length
		if i := n.position("indices"); i >= 0 {
			length = product(n.inputs[i].dims...)
			if n.inputs[i].dims == nil {
				length = unknown
			}
		}
		return &fact{dtype: l.item.dtype, dims: slices.Concat([]size{length}, l.item.dims), outer: l.item.outer}
	},
	opinfo.ListLength: func(n *node) *fact {
		if l := n.list(); l != nil {
			return &fact{dtype: n.outputTypes[0], dims: []size{}, elements: []size{l.length}}
		}
		return nil
	},
}

func (n *node) listOf(length size, item *fact) *fact {
	return &fact{dtype: n.outputTypes[len(n.outputTypes)-1], dims: []size{}, list: &list{length, item}}
}

// list returns the list that the node works on, or nil if that, or the place in it, is not known to be the same for all rows.
func (n *node) list() *list {
	if i := n.position("index", "indices"); i >= 0 && !n.inputs[i].shared() {
		return nil
	}
	return n.inputs[n.position("input_handle", "flow_in")].list
}

func (n *node) write(item *fact) *fact {
	l := n.list()
	if l == nil {
		return nil
	}
	length := l.length
	if n.position("index", "indices") < 0 || n.bool("resize_if_index_out_of_bounds") {
		length = unknown
	}
	return n.listOf(length, join(l.item, item, n.def))
}
