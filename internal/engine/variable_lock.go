package engine

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/goroutine"
)

// A stepMutex keeps a variable's readers out while a step of training changes it.
type stepMutex struct {
	sync.RWMutex
	order uint64        // in which mutexes are taken, so that no two holders wait for each other
	owner atomic.Uint64 // the goroutine that holds it through VariableLock.Own, or 0
}

var variableSerial atomic.Uint64

// A VariableLock takes the mutexes of several variables together. Steps hold it while
// they run and snapshots while they read, so a snapshot never sees half a step,
// whichever model or function leads to the variables. Single reads and assignments ignore it.
type VariableLock []lockedVariable

type lockedVariable struct {
	mutex   *stepMutex
	written bool
}

// NewVariableLock returns the lock of some variables. They may be nil, or be listed twice.
func NewVariableLock(read, written []*Variable) VariableLock {
	var l VariableLock
	for i, v := range slices.Concat(written, read) {
		if v != nil && v.step.order != 0 {
			l = append(l, lockedVariable{&v.step, i < len(written)})
		}
	}
	slices.SortStableFunc(l, func(a, b lockedVariable) int { return cmp.Compare(a.mutex.order, b.mutex.order) })
	return slices.CompactFunc(l, func(a, b lockedVariable) bool { return a.mutex == b.mutex })
}

// Lock waits until nothing else uses the written variables, and nothing writes the others.
func (l VariableLock) Lock() HeldLock { return l.take(HeldLock{}) }

// RLock waits until nothing writes any of the variables.
func (l VariableLock) RLock() HeldLock { return l.take(HeldLock{shared: true}) }

// Own takes all the variables as written, for a goroutine that runs the user's
// code meanwhile. That goroutine's own further locks pass over them.
func (l VariableLock) Own() HeldLock { return l.take(HeldLock{owner: goroutine.ID()}) }

// A HeldLock is a VariableLock that has been taken.
type HeldLock struct {
	variables VariableLock
	shared    bool
	owner     uint64
}

func (h HeldLock) exclusive(v lockedVariable) bool { return h.owner != 0 || v.written && !h.shared }

func (l VariableLock) take(h HeldLock) HeldLock {
	h.variables = l
	if slices.ContainsFunc(l, func(v lockedVariable) bool { return v.mutex.owner.Load() != 0 }) {
		caller := goroutine.ID()
		h.variables = slices.DeleteFunc(slices.Clone(l), func(v lockedVariable) bool { return v.mutex.owner.Load() == caller })
	}
	for _, v := range h.variables {
		if h.exclusive(v) {
			v.mutex.Lock()
			v.mutex.owner.Store(h.owner)
		} else {
			v.mutex.RLock()
		}
	}
	return h
}

// Unlock goes backwards, so that whoever waits for the first variable finds the rest free.
func (h HeldLock) Unlock() {
	for _, v := range slices.Backward(h.variables) {
		if h.exclusive(v) {
			v.mutex.owner.Store(0)
			v.mutex.Unlock()
		} else {
			v.mutex.RUnlock()
		}
	}
}
