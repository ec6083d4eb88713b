package serving

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
)

// A split is a model's Traffic, worked out for the versions that are loaded.
type split struct {
	shares  []share // the highest version first; they add up to 1
	shadows []share
	standIn *Version // that answers because no version with a weight is loaded
	header  string
	missing []int64 // named, and not loaded
	turns   atomic.Uint64
}

type share struct {
	version *Version
	part    float64
}

// newSplit is given the version that answered most until now, which may be nil.
func newSplit(t Traffic, versions map[int64]*Version, before *Version) *split {
	s, total := &split{header: t.StickyHeader}, 0.0
	var fallback *Version // for when no version with a weight is loaded
	// With weights, the highest version may be one that nobody has tried.
	rank := func(v *Version) int {
		switch {
		case t.onlyShadows(v.number):
			return 0
		case len(t.Weights) > 0 && before != nil && v.number == before.number:
			return 3
		case t.names(v.number):
			return 2
		}
		return 1
	}
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(versions))) {
		v := versions[number]
		if weight := t.Weights[number]; weight > 0 {
			s.shares, total = append(s.shares, share{v, weight}), total+weight
		}
		if part := t.Shadow[number]; part > 0 {
			s.shadows = append(s.shadows, share{v, part})
		}
		if fallback == nil || rank(v) > rank(fallback) {
			fallback = v
		}
	}
	for i := range s.shares {
		s.shares[i].part /= total
	}
	if s.shares == nil && fallback != nil {
		if s.shares = []share{{fallback, 1}}; len(t.Weights) > 0 {
			s.standIn = fallback
		}
	}
	if len(versions) == 0 {
		return s
	}
	named := slices.AppendSeq(slices.Collect(maps.Keys(t.Weights)), maps.Keys(t.Shadow))
	slices.Sort(named)
	s.missing = slices.DeleteFunc(slices.Compact(named), func(number int64) bool { return versions[number] != nil })
	return s
}

// steer brings the split up to date with the traffic and the versions. The caller holds mu.
func (m *model) steer() {
	var before *Version
	if len(m.split.shares) > 0 {
		before = slices.MaxFunc(m.split.shares, func(a, b share) int { return cmp.Compare(a.part, b.part) }).version
	}
	next := newSplit(m.traffic(), m.versions, before)
	next.turns.Store(m.split.turns.Load())
	if len(next.missing) > 0 && !slices.Equal(next.missing, m.split.missing) {
		m.log.Warn("the traffic names versions that are not loaded; until they are, the others answer", "versions", next.missing)
	}
	m.split = next
	for _, v := range m.versions {
		part := 0.0
		if i := slices.IndexFunc(next.shares, func(s share) bool { return s.version == v }); i >= 0 {
			part = next.shares[i].part
		}
		m.manager.metrics.shares.WithLabelValues(m.name, v.label[0]).Set(part)
	}
}

// choose returns the version for a request, or nil if there is none. The key may be empty.
func (s *split) choose(model, key string) *Version {
	if len(s.shares) == 0 {
		return nil
	}
	last := len(s.shares) - 1
	if last == 0 {
		return s.shares[0].version
	}
	var bits uint64
	if key != "" {
		sum := sha256.Sum256([]byte(model + "\x00" + key))
		bits = binary.BigEndian.Uint64(sum[:])
	} else {
		// Steps of the golden ratio fill a circle evenly, so the shares hold over any few requests, as with chance they would not.
		bits = s.turns.Add(1) * 0x9e3779b97f4a7c15
	}
	point := float64(bits) / (1 << 64)
	for _, share := range s.shares[:last] {
		if point -= share.part; point < 0 {
			return share.version
		}
	}
	return s.shares[last].version
}

// chooseShadows returns the versions that get a copy of a request which another answers.
func (s *split) chooseShadows(answering *Version) (numbers []int64) {
	for _, shadow := range s.shadows {
		if shadow.version != answering && rand.Float64() < shadow.part {
			numbers = append(numbers, shadow.version.number)
		}
	}
	return numbers
}
