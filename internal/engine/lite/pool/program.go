package pool

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/tfgopher/tfgopher/cgo/litert"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

// A program is what all instances share.
type program struct {
	entries     []*entry
	file        []byte // mapped
	model       *litert.Model
	packed      *packedFile // the weights, read-only
	accelerated bool
	// steady is whether the time of a run follows from its shapes: no operator calls a subgraph.
	steady bool
}

func newProgram(model *tflite.Model) (*program, error) {
	if err := litert.Load(); err != nil {
		return nil, err
	}
	if err := model.Check(); err != nil {
		return nil, err
	}
	if err := model.CheckOperands(); err != nil {
		return nil, err
	}
	p := &program{steady: len(model.Subgraphs) <= len(model.EntryPoints())}
	plain := &tflite.Model{Subgraphs: slices.Clone(model.Subgraphs)}
	for i, s := range model.EntryPoints() {
		g := *model.Subgraphs[s.Subgraph]
		if plain.Subgraphs[s.Subgraph] != model.Subgraphs[s.Subgraph] { // Another signature has it.
			s.Subgraph = len(plain.Subgraphs)
			plain.Subgraphs = append(plain.Subgraphs, nil)
		}
		plain.Subgraphs[s.Subgraph] = &g
		e, signature := newEntry(i, s, &g)
		p.entries, plain.Signatures = append(p.entries, e), append(plain.Signatures, signature)
	}
	if err := p.open(plain); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *program) open(model *tflite.Model) error {
	if err := p.parse(model); err != nil {
		return err
	}
	if err := p.pack(); err != nil {
		return err
	}
	if !p.accelerated {
		for _, s := range model.Signatures {
			copyOutputs(model.Subgraphs[s.Subgraph], s.Outputs)
		}
		if err := p.parse(model); err != nil { // Its constants, and so the packed weights, are the same.
			return err
		}
	}
	return unix.Madvise(p.file, unix.MADV_DONTNEED)
}

// copyOutputs ends a subgraph with a plain copy of each output. One of LiteRT's own kernels may
// put its result in memory of its own, such as when its size depends on values, and leave our buffer unwritten.
func copyOutputs(g *tflite.Subgraph, ports []tflite.Port) {
	g.Tensors, g.Operators = slices.Clone(g.Tensors), slices.Clone(g.Operators)
	for i, computed := range g.Outputs {
		g.Outputs[i] = g.AddTensor(g.Tensors[computed])
		g.AddOperator(tflite.OpBitcast, nil, []int{computed}, g.Outputs[i])
		ports[i].Tensor = g.Outputs[i]
	}
}

func (p *program) parse(model *tflite.Model) (err error) {
	p.dropModel()
	// On a disk, the system can drop the weights as they were before packing.
	if p.file, err = mapModel(model, diskFile); err != nil {
		if p.file, err = mapModel(model, memoryFile); err != nil {
			return err
		}
	}
	p.model, err = litert.NewModel(p.file)
	return err
}

func (p *program) pack() error {
	writer, reader, err := memoryFile()
	if err != nil {
		return fmt.Errorf("making a file for the packed weights: %w", err)
	}
	defer writer.Close()
	packer, err := p.model.Compile(1, writer)
	if err != nil {
		return errors.Join(err, reader.Close())
	}
	p.accelerated = packer.FullyAccelerated()
	packer.Close() // It could write to the file again.
	info, err := reader.Stat()
	if err != nil || info.Size() == 0 {
		return errors.Join(err, reader.Close())
	}
	p.packed = sharePacked(reader, info.Size())
	return nil
}

func mapModel(model *tflite.Model, create func() (writer, reader *os.File, err error)) ([]byte, error) {
	writer, reader, err := create()
	if err != nil {
		return nil, fmt.Errorf("making a file for the model: %w", err)
	}
	defer reader.Close()
	if err := errors.Join(model.Write(writer), writer.Close()); err != nil {
		return nil, err
	}
	info, err := reader.Stat()
	if err != nil {
		return nil, err
	}
	return unix.Mmap(int(reader.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
}

// diskFile opens a new temporary file twice, and removes its name.
func diskFile() (writer, reader *os.File, err error) {
	if writer, err = os.CreateTemp("", "tfgopher-litert-"); err != nil {
		return nil, nil, err
	}
	defer func(name string) { _ = os.Remove(name) }(writer.Name())
	return withReader(writer, writer.Name())
}

func withReader(writer *os.File, path string) (_, reader *os.File, err error) {
	if reader, err = os.Open(path); err != nil {
		return nil, nil, errors.Join(err, writer.Close())
	}
	return writer, reader, nil
}

func (p *program) dropModel() {
	if p.model != nil {
		p.model.Close()
	}
	if p.file != nil {
		_ = unix.Munmap(p.file)
	}
	p.model, p.file = nil, nil
}

func (p *program) close() {
	if p.dropModel(); p.packed != nil {
		p.packed.release()
	}
}
