package wire

import (
	"cmp"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/formats/tensorproto"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Find returns the signature that a key names, or the default one for none. If
// there are several, it chooses by the names of the request's inputs, or without them takes the first.
func Find(v Version, key string, inputs func() []string) (typed.Signature, error) {
	choices := v.Signatures()
	if len(choices) == 0 || cmp.Or(key, saving.DefaultSignature) != saving.DefaultSignature {
		if v.Model() == nil {
			return nil, Errorf(tf.NotFound, "the model has no signature %.100q; it has just %q", key, saving.DefaultSignature)
		}
		return v.Model().Signature(key)
	}
	if inputs == nil {
		return choices[0], nil
	}
	if saved, err := v.Model().Signature(saving.DefaultSignature); err == nil {
		choices = append(choices, saved)
	}
	given, best, most := inputs(), choices[0], 0
	for _, s := range choices {
		wanted := tensorlist.Names(s.Inputs())
		if len(wanted) > most && !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(given, name) }) {
			best, most = s, len(wanted)
		}
	}
	return best, nil
}

// Key returns the key under which a signature is served.
func Key(s typed.Signature) string {
	if saved, ok := s.(*saving.Signature); ok {
		return saved.Key()
	}
	return saving.DefaultSignature
}

// BatchErr returns why a signature's requests may not be merged, or nil.
func BatchErr(s typed.Signature) error {
	if analysed, ok := s.(interface{ BatchErr() error }); ok {
		return analysed.BatchErr()
	}
	return errors.New("it has no method BatchErr")
}

// SignatureDef returns a signature as its SavedModel declares it, or as one would.
func SignatureDef(s typed.Signature) (*tfpb.SignatureDef, error) {
	saved, ok := s.(*saving.Signature)
	if !ok {
		// A default is the protocol's one way to say that an input may be left out. These have no rows.
		optional, defaults := tensorlist.OptionalInputs(s), map[string]*tfpb.TensorProto{}
		for _, spec := range optional {
			defaults[spec.Name] = tensorproto.Encode(host.Tensor{DType: spec.DType, Shape: tf.Shape{0}})
		}
		return &tfpb.SignatureDef{
			Inputs: tensorInfos(slices.Concat(s.Inputs(), optional)), Defaults: defaults, Outputs: tensorInfos(s.Outputs()), MethodName: "tensorflow/serving/predict",
		}, nil
	}
	data, err := saved.MarshalBinary()
	if err != nil {
		return nil, err
	}
	def := &tfpb.SignatureDef{}
	return def, proto.Unmarshal(data, def)
}

func tensorInfos(specs []tf.Spec) map[string]*tfpb.TensorInfo {
	infos := map[string]*tfpb.TensorInfo{}
	for _, spec := range specs {
		shape := &tfpb.TensorShapeProto{UnknownRank: spec.Shape.Rank() < 0}
		for axis := range spec.Shape.Rank() {
			shape.Dim = append(shape.Dim, &tfpb.TensorShapeProto_Dim{Size: int64(spec.Shape[axis])})
		}
		infos[spec.Name] = &tfpb.TensorInfo{Encoding: &tfpb.TensorInfo_Name{Name: spec.Name + ":0"}, Dtype: tfpb.DataType(spec.DType), TensorShape: shape}
	}
	return infos
}
