package tensorjson

import (
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Examples is a parsed classify or regress request.
type Examples struct {
	Signature string
	Context   *tfpb.Example // features that all examples share, or nil
	Examples  []*tfpb.Example
}

// ParseExamples parses a classify or regress request. As in TensorFlow Serving, a
// number is a float if it is written with a fraction or exponent, and else an int64.
// Null is the float NaN.
func ParseExamples(body []byte, options Options) (*Examples, error) {
	s, request := &scanner{text: body, options: options}, &Examples{}
	err := s.request(&request.Signature, func(key string) (err error) {
		switch key {
		case "context":
			request.Context, err = s.example()
		case "examples":
			_, err = s.list(func() error {
				example, err := s.example()
				request.Examples = append(request.Examples, example)
				return err
			})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(request.Examples) == 0 {
		return nil, invalid(`the request needs a list "examples" that is not empty`)
	}
	return request, nil
}

// messageOverhead is about what an empty example or feature takes in memory.
const messageOverhead = 160

func (s *scanner) example() (*tfpb.Example, error) {
	features := map[string]*tfpb.Feature{}
	if err := s.spend(messageOverhead); err != nil {
		return nil, err
	}
	_, err := s.object(func(key []byte) error {
		if err := s.spend(messageOverhead + len(key)); err != nil {
			return err
		}
		feature := &tfpb.Feature{}
		features[string(key)] = feature
		if s.peek() != '[' {
			return s.featureValue(key, feature)
		}
		_, err := s.list(func() error { return s.featureValue(key, feature) })
		return err
	})
	return &tfpb.Example{Features: &tfpb.Features{Feature: features}}, err
}

func (s *scanner) featureValue(name []byte, feature *tfpb.Feature) error {
	first, ahead := s.peek(), *s
	n, isNumber := ahead.number()
	isString, isFloat := first == '"' || first == '{', isNumber && !n.integer || first == 'n'
	switch {
	case feature.Kind != nil:
	case isString:
		feature.Kind = &tfpb.Feature_BytesList{BytesList: &tfpb.BytesList{}}
	case isFloat:
		feature.Kind = &tfpb.Feature_FloatList{FloatList: &tfpb.FloatList{}}
	default:
		feature.Kind = &tfpb.Feature_Int64List{Int64List: &tfpb.Int64List{}}
	}
	if list := feature.GetBytesList(); list != nil {
		value, err := s.stringValue()
		list.Value = append(list.Value, value)
		return err
	}
	if list := feature.GetFloatList(); list != nil {
		value, ok := s.float(32)
		if !ok {
			return s.expected("a float32 in feature " + quote(name))
		}
		list.Value = append(list.Value, float32(value))
		return s.spend(4)
	}
	value, ok := s.integer(64, true)
	if !ok && !s.takeWord("false") {
		if value = 1; !s.takeWord("true") {
			return s.expected("an int64 in feature " + quote(name))
		}
	}
	list := feature.GetInt64List()
	list.Value = append(list.Value, int64(value))
	return s.spend(8)
}

func quote(name []byte) string { return string(AppendString(nil, string(name[:min(len(name), 64)]))) }
