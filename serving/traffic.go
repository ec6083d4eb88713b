package serving

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// Traffic says where a model's requests go if they name neither a version nor a label. The
// versions that it names are served in addition to those of the model's [Policy].
type Traffic struct {
	// Weights shares the requests among versions, in proportion. A version of weight 0 is kept
	// loaded, so that going back to it is instant. The share of one that is not loaded goes to the
	// others, and if none is, the version that answered before goes on. With no weights,
	// requests go to the highest version that is not a shadow.
	Weights map[int64]float64 `json:"weights"`
	// StickyHeader names a header of REST requests, and metadata of gRPC requests. Those with
	// the same value in it go to the same version, on every server that has these weights.
	StickyHeader string `json:"sticky_header"`
	// Shadow gives versions a copy of a share of the requests, from 0 to 1. A copy runs after
	// the request, and only the metrics see its answer. It is dropped if too many wait.
	Shadow map[int64]float64 `json:"shadow"`
}

// names reports whether a version must be kept loaded.
func (t Traffic) names(number int64) bool {
	_, weighted := t.Weights[number]
	return weighted || t.onlyShadows(number)
}

func (t Traffic) onlyShadows(number int64) bool {
	_, weighted := t.Weights[number]
	_, shadows := t.Shadow[number]
	return shadows && !weighted
}

func (t Traffic) check() error {
	total := 0.0
	for _, number := range slices.Sorted(maps.Keys(t.Weights)) {
		weight := t.Weights[number]
		if total += weight; number < 0 || !(weight >= 0) || math.IsInf(total, 0) {
			return fmt.Errorf("version %d has the weight %v; both must be 0 or more, and finite", number, weight)
		}
	}
	if len(t.Weights) > 0 && total == 0 {
		return errors.New("all its weights are 0")
	}
	for _, number := range slices.Sorted(maps.Keys(t.Shadow)) {
		if share := t.Shadow[number]; number < 0 || !(share >= 0 && share <= 1) {
			return fmt.Errorf("the shadow %d has the share %v; a version is 0 or more, and a share from 0 to 1", number, share)
		}
	}
	if strings.Trim(strings.ToLower(t.StickyHeader), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return fmt.Errorf("%.100q is not the name of a header", t.StickyHeader)
	}
	return nil
}

// SetTraffic replaces the traffic of all models, by name. It takes effect at once, and lasts through
// [Manager.Configure]. Call it before that too, so that the newest version never gets all requests.
// If any traffic is invalid, nothing changes.
//
// The next search for versions loads those that are newly named, and frees those that no
// longer are. To wait for that, call [Manager.Refresh].
func (m *Manager) SetTraffic(traffic map[string]Traffic) error {
	if err := m.unmade(); err != nil {
		return err
	}
	own, sticky := map[string]Traffic{}, false
	for _, name := range slices.Sorted(maps.Keys(traffic)) {
		t := traffic[name]
		if err := t.check(); err != nil {
			return wire.Errorf(tf.InvalidArgument, "the traffic of model %q: %v", name, err)
		}
		own[name] = Traffic{maps.Clone(t.Weights), t.StickyHeader, maps.Clone(t.Shadow)}
		sticky = sticky || t.StickyHeader != ""
	}
	m.steering.Lock()
	defer m.steering.Unlock()
	m.door().Sticky.Store(sticky)
	m.traffic.Store(&own)
	for _, model := range *m.models.Load() {
		model.mu.Lock()
		model.steer()
		model.mu.Unlock()
	}
	return nil
}

// traffic returns what was last set for the model.
func (m *model) traffic() Traffic {
	if all := m.manager.traffic.Load(); all != nil {
		return (*all)[m.name]
	}
	return Traffic{}
}

// wants reports whether a version is to be served beside the higher ones that are. A shadow
// takes none of the policy's places, or it would push out the version that answers.
func (m *model) wants(number int64, higher map[int64]*Version) bool {
	m.mu.RLock()
	standIn := m.split.standIn
	m.mu.RUnlock()
	traffic, policy, taken := m.traffic(), m.config.Policy, 0
	for other := range higher {
		if !traffic.onlyShadows(other) {
			taken++
		}
	}
	return traffic.names(number) || standIn != nil && standIn.number == number || policy.allows(number) && taken < policy.count()
}

// ParseTraffic reads JSON for [Manager.SetTraffic], such as:
//
//	{"digits": {"weights": {"1": 90, "2": 10}, "sticky_header": "X-User", "shadow": {"3": 0.5}}}
//
// Empty text is an error, since a file that is being written may be empty. No traffic is written {}.
func ParseTraffic(text []byte) (map[string]Traffic, error) {
	var traffic map[string]Traffic
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&traffic)
	if err == io.EOF || err == nil && traffic == nil {
		err = errors.New("it is empty; write {} for no traffic")
	} else if err == nil && len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		err = errors.New("more text follows the object")
	}
	if err != nil {
		return nil, wire.Errorf(tf.InvalidArgument, `not traffic such as {"MODEL": {"weights": {"1": 90, "2": 10}}}: %v`, err)
	}
	return traffic, nil
}
