package hdf5

import "io"

// Group is a group to be written. The zero value is empty and ready for use.
// It keeps the arrays that it is given, uncopied, and [Write] checks them.
type Group struct {
	attrs    map[string]Array
	groups   map[string]*Group
	datasets map[string]Dataset
}

// Dataset is a dataset to be written.
type Dataset struct {
	Array
	Attrs map[string]Array

	// Stream, if set, stands in for Data. It is called once during [Write] and
	// must write all the elements, so only one dataset need be in memory.
	Stream func(io.Writer) error
}

// Group returns the group at path, which is names joined by slashes. It creates
// those that are missing.
func (g *Group) Group(path string) *Group {
	for _, name := range splitPath(path) {
		if g.groups[name] == nil {
			put(&g.groups, name, &Group{})
		}
		g = g.groups[name]
	}
	return g
}

// SetAttr adds or replaces an attribute.
func (g *Group) SetAttr(name string, value Array) { put(&g.attrs, name, value) }

// SetDataset adds or replaces the dataset called name, which has no slash.
func (g *Group) SetDataset(name string, d Dataset) { put(&g.datasets, name, d) }

func put[V any](m *map[string]V, name string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[name] = value
}
