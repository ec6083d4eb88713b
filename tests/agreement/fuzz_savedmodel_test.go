package agreement

import (
	"flag"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

func hasMask(x *tf.Tensor) bool { return layers.MaskOf(x) != nil }

// isFuzzing tells a search from a run of the seeds alone, which must be quick.
func isFuzzing() bool { return flag.Lookup("test.fuzz").Value.String() != "" }

// A field is one that is set, in some message.
type field struct {
	in protoreflect.Message
	protoreflect.FieldDescriptor
}

// fieldsOf lists the fields in and below m, always in the same order.
func fieldsOf(m protoreflect.Message, fields []field) []field {
	for i, all := 0, m.Descriptor().Fields(); i < all.Len(); i++ {
		d := all.Get(i)
		if !m.Has(d) || d.Name() == "stripped_op_list" { // That list is long, and nothing reads it.
			continue
		}
		fields = append(fields, field{m, d})
		switch value := m.Get(d); {
		case d.IsMap() && d.MapValue().Message() != nil:
			for _, key := range keysOf(value.Map()) {
				fields = fieldsOf(value.Map().Get(key).Message(), fields)
			}
		case d.IsMap() || d.Message() == nil:
		case d.IsList():
			for j := range value.List().Len() {
				fields = fieldsOf(value.List().Get(j).Message(), fields)
			}
		default:
			fields = fieldsOf(value.Message(), fields)
		}
	}
	return fields
}

func keysOf(m protoreflect.Map) (keys []protoreflect.MapKey) {
	for key := range m.Range {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
	return keys
}

// changeMessage clears a field, shortens or lengthens it, or gives it an awkward value or that of another.
func (e edit) changeMessage(m proto.Message) string {
	fields := fieldsOf(m.ProtoReflect(), nil)
	if len(fields) == 0 {
		return "nothing is left"
	}
	f := fields[e.place%len(fields)]
	peers := slices.DeleteFunc(fields, func(other field) bool { return other.FieldDescriptor != f.FieldDescriptor })
	peer := proto.Clone(peers[e.other%len(peers)].in.Interface()).ProtoReflect().Get(f.FieldDescriptor)
	awkward := []int64{-1, -2, 1, 2, 3, 7, 20, 21, 101, 1000, math.MaxInt32, math.MinInt64, math.MaxInt64}
	number := awkward[e.other%len(awkward)]
	switch value := f.in.Get(f.FieldDescriptor); {
	case e.action%4 == 0:
		f.in.Clear(f.FieldDescriptor)
	case e.action%4 == 1:
		f.in.Set(f.FieldDescriptor, peer)
	case f.IsMap():
		keys := keysOf(value.Map())
		value.Map().Clear(keys[e.other%len(keys)])
	case f.IsList() && e.action%4 == 2:
		value.List().Append(peer.List().Get(0))
	case f.IsList():
		last := value.List().Len() - 1
		value.List().Set(e.other%(last+1), value.List().Get(last))
		value.List().Truncate(last)
	case f.Kind() == protoreflect.Int64Kind:
		f.in.Set(f.FieldDescriptor, protoreflect.ValueOfInt64(number))
	case f.Kind() == protoreflect.Int32Kind:
		f.in.Set(f.FieldDescriptor, protoreflect.ValueOfInt32(int32(number)))
	case f.Kind() == protoreflect.EnumKind:
		f.in.Set(f.FieldDescriptor, protoreflect.ValueOfEnum(protoreflect.EnumNumber(number)))
	case f.Kind() == protoreflect.StringKind:
		f.in.Set(f.FieldDescriptor, protoreflect.ValueOfString(value.String()+[]string{"x", ":9", ":-1", ":", "/"}[e.other%5]))
	default:
		f.in.Set(f.FieldDescriptor, peer)
	}
	return fmt.Sprintf("%s, to give %.500v", f.FullName(), f.in.Interface())
}

// FuzzSavedModel inspects and loads models, and replays their functions into a trace. It calls
// none, since a model is a program.
func FuzzSavedModel(f *testing.F) {
	var dirs []string
	var models []*tfpb.SavedModel
	sources := []string{"../testdata/stored/0.1/saved_model"}
	for _, name := range []string{"half_plus_two_tf1", "half_plus_two_tf2", "counter", "tfjs_multi_output"} {
		sources = append(sources, filepath.Join(reference.Model(f, name), "model"))
	}
	sources = append(sources, filepath.Join(unpackRelease(f, "2.15.0"), "hub", "module"))
	for i, source := range sources {
		dirs, models = append(dirs, f.TempDir()), append(models, &tfpb.SavedModel{})
		succeed(f, os.CopyFS(dirs[i], os.DirFS(source)))
		succeed(f, proto.Unmarshal(fixture.ReadFile(f, filepath.Join(source, "saved_model.pb")), models[i]))
		f.Add(uint8(i), []byte{0, 200, 1, 3})
	}
	f.Add(uint8(4), []byte{0, 210, 210, 210})                             // A call declares more outputs than its function has.
	f.Add(uint8(0), []byte("\x0eL\x0eL"))                                 // A variable has a negative size.
	f.Add(uint8(4), []byte("\xd9\xd9K\xa1\xd9\xd9\xd9\x00\x80`\xd9\xc4")) // A function calls itself, in a session.
	f.Fuzz(func(t *testing.T, seed uint8, script []byte) {
		edits, ok := editsIn(script)
		if !ok || len(edits) == 0 {
			return
		}
		dir, changed := dirs[int(seed)%len(dirs)], proto.Clone(models[int(seed)%len(dirs)])
		for _, e := range edits {
			t.Log(e.changeMessage(changed))
		}
		content, err := proto.Marshal(changed)
		succeed(t, err)
		succeed(t, os.WriteFile(filepath.Join(dir, "saved_model.pb"), content, 0o600))
		_, inspectErr := saving.Inspect(t.Context(), dir)
		model, err := saving.Load(t.Context(), dir)
		for _, err := range []error{inspectErr, err} {
			if err != nil && !strings.Contains(err.Error(), dir) {
				t.Errorf("the error does not name the model: %v", err)
			}
		}
		if err != nil {
			return
		}
		defer model.Close()
		if asKeras, err := keras.LoadWith(t.Context(), dir, keras.LoadOptions{Logger: slog.New(slog.DiscardHandler)}); err == nil {
			succeed(t, asKeras.Close())
		}
		signatures := model.Signatures()
		for _, name := range model.Functions() {
			if function, err := model.Function(name); err == nil {
				signatures = append(signatures, function)
			}
		}
		for _, signature := range signatures {
			traceSignature(signature)
		}
	})
}

func traceSignature(signature *saving.Signature) {
	f := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		inputs := tf.Named{}
		for i, spec := range signature.Inputs() {
			inputs[spec.Name] = in[i]
		}
		_, _ = signature.Call(s, inputs)
		return nil, tf.Errorf(tf.Canceled, "the trace is not to run")
	}, tf.FunctionOptions{Inputs: signature.Inputs()})
	defer f.Close()
	var inputs []*tf.Tensor
	for _, spec := range signature.Inputs() {
		dims := slices.Clone(spec.Shape)
		for i := range dims {
			dims[i] = min(max(dims[i], 1), 16)
		}
		inputs = append(inputs, tf.Zeros(spec.DType, dims...))
	}
	_, _ = f.Call(nil, inputs...)
}
