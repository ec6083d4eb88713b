package saving

import (
	"maps"
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A snapshot is the state of a module at one moment.
type snapshot struct {
	variables []*tf.Variable
	values    []*tf.Tensor
	contents  map[*resource][]*tf.Tensor // The keys and values of tables.
	seen      map[any]bool
	constants map[engine.ID]*tf.Variable // Those that are stored among the variables.
	err       error
}

func takeSnapshot(listed []*tf.Variable, signatures map[string]tracedEndpoint, lock sync.Locker) *snapshot {
	s := &snapshot{contents: map[*resource][]*tf.Tensor{}, seen: map[any]bool{}, constants: map[engine.ID]*tf.Variable{}}
	for _, v := range listed {
		s.find(v)
	}
	for _, key := range slices.Sorted(maps.Keys(signatures)) {
		s.findCaptures(signatures[key].function)
		s.storeLargeConstants(signatures[key].function)
	}
	if lock != nil {
		lock.Lock()
		defer lock.Unlock()
	}
	defer stepwise.LockOf(s.variables).RLock().Unlock()
	for r := range s.contents {
		keys, values := op.LookupTableExportV2(nil, (*tf.Tensor)(r.handle), r.keys, r.values)
		s.contents[r] = []*tf.Tensor{keys, values}
	}
	s.values = xslices.Map(s.variables, stepwise.Share)
	return s
}

// ownerOf returns what a captured tensor stands for: a *tf.Variable, a
// *resource, an *assetFile or, failing those, itself.
func ownerOf(capture *engine.Tensor) any {
	if v := capture.Variable(); v != nil {
		return (*tf.Variable)(v)
	}
	if owner := capture.Note(origin{}); owner != nil {
		return owner
	}
	return capture
}

func (s *snapshot) findCaptures(function *exec.Executable) {
	for _, capture := range function.Captures() {
		s.find(ownerOf(capture))
	}
}

func (s *snapshot) find(owner any) {
	if s.seen[owner] {
		return
	}
	s.seen[owner] = true
	switch owner := owner.(type) {
	case *tf.Variable:
		s.variables = append(s.variables, owner)
	case *resource:
		s.findCaptures(owner.create)
		if owner.keys != 0 {
			s.contents[owner] = nil
		} else if owner.initialize != nil {
			s.findCaptures(owner.initialize)
		}
	}
}

func (s *snapshot) close() {
	tensorlist.CloseAll(s.values)
	for _, v := range s.constants {
		_ = v.Close()
	}
	for _, tensors := range s.contents {
		tensorlist.CloseAll(tensors)
	}
}
