package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"

	"github.com/tfgopher/tfgopher/tf"
)

// Encode returns the config of a tagged struct or of a pointer to one, with
// the defaults written out.
func Encode(settings any) (Dict, error) { return encodeStruct(reflect.ValueOf(settings), 0) }

// EncodeValue returns the JSON of any type that a field may have. For an
// interface with a registry, that is the object with its class name.
func EncodeValue[T any](value T) (any, error) {
	return encodeValue(reflect.ValueOf(&value).Elem(), field{}, 0)
}

func encodeStruct(v reflect.Value, depth int) (Dict, error) {
	v, err := structOf(v)
	if err != nil {
		return nil, err
	}
	fields, err := fieldsOf(v.Type())
	if err != nil {
		return nil, err
	}
	out := Dict{}
	for _, f := range fields {
		member := v.FieldByIndex(f.index)
		if f.ignore || (f.omitZero && member.IsZero()) {
			continue
		}
		if out[f.keys[0]], err = f.encode(member, depth); err != nil {
			return nil, within(f.keys[0], err)
		}
	}
	return out, nil
}

func (f field) encode(v reflect.Value, depth int) (any, error) {
	switch {
	case f.blank:
		return f.allowed[0], nil
	case f.not:
		return !v.Bool(), nil
	case v.IsZero() && f.fallback != nil:
		v = reflect.New(v.Type()).Elem()
		if err := decodeValue(f.fallback, v, f); err != nil {
			return nil, err
		}
	case f.nullZero && v.Kind() == reflect.Pointer && !v.IsNil() && v.Elem().IsZero():
		return nil, nil
	case v.IsZero() && f.null, f.fallback != nil && v.Kind() == reflect.Slice && v.Len() == 0 && !same(f.fallback, []any{}):
		return nil, nil
	}
	value, err := encodeValue(v, f, depth+1)
	if items, ok := value.([]any); ok {
		if f.scalar && len(items) == 1 {
			return items[0], err
		}
		if f.tuple {
			return Tuple(items), err
		}
	}
	return value, err
}

func encodeValue(v reflect.Value, f field, depth int) (any, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	if canBeNil(v.Kind()) && v.IsNil() {
		return nil, nil
	}
	if c, ok := codecs.Load(v.Type()); ok {
		return c.(codec).encode(v, depth)
	}
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return v.Bool(), nil
	case v.Type() == reflect.TypeFor[json.Number]():
		return v.Interface(), nil
	case kind == reflect.String:
		return v.String(), nil
	case v.CanInt() && f.shape && v.Int() == -1:
		return nil, nil
	case v.CanInt():
		return json.Number(strconv.FormatInt(v.Int(), 10)), nil
	case v.CanUint():
		return json.Number(strconv.FormatUint(v.Uint(), 10)), nil
	case v.CanFloat():
		return floatNumber(v.Float(), v.Type().Bits()), nil
	case kind == reflect.Pointer, kind == reflect.Interface && v.NumMethod() == 0:
		return encodeValue(v.Elem(), f, depth+1)
	case kind == reflect.Struct:
		return encodeStruct(v, depth)
	case kind == reflect.Slice || kind == reflect.Array:
		return encodeList(v, f, depth)
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		return encodeMap(v, depth)
	}
	return nil, fmt.Errorf("a %s cannot be written to a config", v.Type())
}

func encodeList(v reflect.Value, f field, depth int) (any, error) {
	items := make([]any, v.Len())
	for i := range items {
		var err error
		if items[i], err = encodeValue(v.Index(i), f, depth+1); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func encodeMap(v reflect.Value, depth int) (any, error) {
	out := Dict{}
	for key, item := range v.Seq2() {
		var err error
		if out[key.String()], err = encodeValue(item, field{}, depth+1); err != nil {
			return nil, within(key.String(), err)
		}
	}
	return out, nil
}

func canBeNil(kind reflect.Kind) bool {
	return kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map
}

// Marshal returns the JSON that [Unmarshal] reads. Kind names the value in the error for nil.
func Marshal[T any](kind string, value T) ([]byte, error) {
	if v := reflect.ValueOf(value); !v.IsValid() || canBeNil(v.Kind()) && v.IsNil() {
		return nil, tf.Errorf(tf.InvalidArgument, "the %s is nil", kind)
	}
	object, err := EncodeValue(value)
	if err != nil {
		return nil, err
	}
	return json.Marshal(object)
}
