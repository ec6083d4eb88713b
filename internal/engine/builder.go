package engine

import (
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A Builder holds the parts of a function while they are put together or edited.
type Builder struct {
	Name    string
	Args    []*Tensor // stand for the arguments, in Nodes and Outputs
	Nodes   []*Node
	Outputs []*Tensor
	// Captures are the values of the last arguments.
	Captures []*Tensor
	XLA      bool
	// Bare says that only the runtime reads the function, so its results need no nodes of their own.
	Bare bool
}

// Edit returns a builder of a function like this one, which must not be opaque.
func (c *Concrete) Edit() *Builder {
	return &Builder{
		Name: strings.TrimPrefix(c.name, "__tfgopher_"), Args: c.Args(), Nodes: c.Nodes(), Outputs: c.Results(),
		Captures: c.Captures(), XLA: c.xla, Bare: c.bare,
	}
}

// Build returns the function, without the nodes that neither an output nor an effect needs.
func (b *Builder) Build() *Concrete {
	d := &definition{name: uniqueName(b.Name), args: slices.Clone(b.Args), outputs: slices.Clone(b.Outputs), xla: b.XLA, bare: b.Bare}
	d.setNodes(prune(b.Nodes, b.Outputs))
	return &Concrete{definition: d, bound: slices.Clone(b.Captures)}
}

// Free returns the tensors that the function needs and neither takes, makes nor embeds.
func (b *Builder) Free() []*Tensor {
	known := map[*value]bool{}
	for _, arg := range b.Args {
		known[arg.v] = true
	}
	var free []*Tensor
	use := func(tensors []*Tensor) {
		for _, t := range tensors {
			if !known[t.v] && !t.isEmbedded() {
				known[t.v], free = true, append(free, t)
			}
		}
	}
	for _, n := range prune(b.Nodes, b.Outputs) {
		use(n.Inputs)
		for _, output := range n.Outputs {
			known[output.v] = true
		}
	}
	use(b.Outputs)
	return free
}

// TakeFree makes the free tensors the last arguments, and returns them.
func (b *Builder) TakeFree() []*Tensor {
	free := b.Free()
	b.Args = slices.Concat(b.Args, free)
	return free
}

// Subgraph traces a body inside the open trace of s, on placeholders that become its
// arguments. Its values stay usable, by other bodies too, until it is closed.
func (s *Scope) Subgraph(params []*Tensor, body Body) (*Graph, []*Tensor, error) {
	return s.trace.record(s, params, body)
}

// TraceIsOpen reports whether the scope has a trace that still takes ops.
func (s *Scope) TraceIsOpen() bool { return s.Tracing() && s.trace.open != nil }

// Params returns the graph's arguments.
func (g *Graph) Params() []*Tensor { return slices.Clip(g.params) }

// Nodes returns its ops so far.
func (g *Graph) Nodes() []*Node { return slices.Clip(g.nodes) }

// OuterTapes returns a scope with the tapes of enclosing graphs that its ops were under.
func (g *Graph) OuterTapes() *Scope { return g.outer }

// Close makes any later use of the graph's values an error.
func (g *Graph) Close() { g.closed = true }

// Builder returns the graph as a function with these outputs.
func (g *Graph) Builder(name string, outputs []*Tensor) *Builder {
	return &Builder{Name: name, Args: g.Params(), Nodes: g.Nodes(), Outputs: slices.Clip(outputs)}
}

// AddParams makes placeholders the graph's next arguments.
func (g *Graph) AddParams(params []*Tensor) {
	for _, param := range params {
		param.v.graph = g
	}
	g.params = slices.Concat(g.params, params)
}

// Extend adds the ops of build to the graph, which need not be the open one.
func (g *Graph) Extend(build func() []*Tensor) ([]*Tensor, error) {
	enclosing := g.trace.open
	g.trace.open = g
	defer func() { g.trace.open = enclosing }()
	built := build()
	if err := FirstError(built); err != nil {
		return nil, err
	}
	return xslices.TryMap(built, g.admit)
}

// InsertBefore adds the ops of build just before n, whose trace must be open.
func (n *Node) InsertBefore(build func() []*Tensor) ([]*Tensor, error) {
	g := n.Outputs[0].v.graph
	before := len(g.nodes)
	built, err := g.Extend(build)
	added := slices.Clone(g.nodes[before:])
	g.nodes = slices.Insert(g.nodes[:before], slices.Index(g.nodes, n), added...)
	return built, err
}

// Become makes n, whose trace must be open, the node of a condition or loop that
// has more outputs. It returns the new ones.
func (n *Node) Become(call Call) ([]*Tensor, error) {
	next := &Node{Op: call.Op, Inputs: call.Inputs, lists: call.Lists}
	if _, err := next.prepare(call.Attrs); err != nil {
		return nil, opError(next, err)
	}
	n.Op, n.op, n.Inputs, n.lists, n.Attrs = next.Op, next.op, next.Inputs, next.lists, next.Attrs
	n.Outputs = slices.Clip(n.Outputs)
	return n.produce(n.Outputs[0].v.graph, nil, controlOutputs(n)[len(n.Outputs):]), nil
}

// Copy adds the node to the open trace of s, on inputs that are like its own and with these attributes.
// That is much quicker than a call, since nothing is checked or inferred again, and no tape is told.
func (n *Node) Copy(s *Scope, inputs []*Tensor, attrs []Attr) (*Node, error) {
	g, copied := s.trace.open, *n
	inputs, err := xslices.TryMap(inputs, g.admit)
	if err != nil {
		return nil, opError(n, err)
	}
	copied.Inputs, copied.Attrs, copied.Outputs = inputs, attrs, nil
	copied.produce(g, s, xslices.Map(n.Outputs, like))
	g.append(&copied)
	return &copied, nil
}
