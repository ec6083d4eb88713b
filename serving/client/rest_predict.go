package client

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/internal/remote"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	versionHeader = "Tfgopher-Model-Version"
	anyVersion    = -1 // stands for that of an answer which names none
	keptVersions  = 64
)

// A restPredictor calls one signature. JSON gives no dtypes, nor the name of a sole output,
// so it reads each answer by the metadata of the version that gave it.
type restPredictor struct {
	*overREST
	target Target
	first  description

	mu      sync.Mutex
	outputs map[int64][]tf.Spec // by version
}

func (r *overREST) predictor(target Target, d description) remote.Func {
	p := &restPredictor{overREST: r, target: target, first: d, outputs: map[int64][]tf.Spec{}}
	p.remember(nil, d.outputs)
	p.remember(d.version, d.outputs)
	return p.predict
}

func numberOf(version *int64) int64 {
	if version == nil {
		return anyVersion
	}
	return *version
}

func (p *restPredictor) remember(version *int64, outputs []tf.Spec) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.outputs) == keptVersions {
		clear(p.outputs)
	}
	p.outputs[numberOf(version)] = outputs
}

func (p *restPredictor) recall(version *int64) (outputs []tf.Spec, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	outputs, ok = p.outputs[numberOf(version)]
	return outputs, ok
}

func (p *restPredictor) predict(ctx context.Context, r remote.Request) (answer remote.Answer, err error) {
	// A pretrained model also takes whole other sets of inputs, whose outputs the metadata does not have.
	given := func(spec tf.Spec) bool { return r.Inputs[spec.Name].DType != 0 }
	if len(r.Inputs) > 0 && !slices.ContainsFunc(p.first.inputs, given) {
		return answer, tf.Errorf(tf.InvalidArgument, "the signature's inputs are %q, and none of them is given", tensorlist.Names(p.first.inputs))
	}
	request, err := tensorjson.FormatRequest(p.first.key, r.Inputs)
	if err != nil {
		return answer, err
	}
	body, header, err := p.exchange(ctx, http.MethodPost, pathOf(p.target.at(r.Version))+":predict", request)
	if err != nil {
		return answer, err
	}
	answer.Version = p.target.at(r.Version).Version
	if number, err := strconv.ParseUint(header.Get(versionHeader), 10, 63); err == nil {
		answer.Version = new(int64(number))
	}
	answer.Outputs, err = p.parse(ctx, body, answer.Version)
	return answer, err
}

// parse asks for the metadata if the version is new, or if the answer does not fit what it knows.
func (p *restPredictor) parse(ctx context.Context, body []byte, version *int64) (remote.Values, error) {
	if specs, ok := p.recall(version); ok {
		if outputs, err := tensorjson.ParseAnswer(body, specs); err == nil {
			return outputs, nil
		}
	}
	d, err := describe(ctx, p.overREST, p.target.at(version), p.first.key)
	if errors.Is(err, tf.NotFound) {
		return nil, tf.Errorf(tf.Unavailable, "the version that answered is gone, and its answer cannot be read without its metadata: %v", err)
	} else if err != nil {
		return nil, err
	}
	p.remember(version, d.outputs)
	outputs, err := tensorjson.ParseAnswer(body, d.outputs)
	if err != nil {
		return nil, unreadable("answer", err)
	}
	return outputs, nil
}
