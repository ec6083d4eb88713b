package reference

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// special is the JSON form of a tensor, or of a float that is not finite.
type special struct {
	Float   string          `json:"$float,omitempty"`
	DType   string          `json:"$dtype,omitempty"`
	Shape   []int           `json:"shape"`
	Data    []byte          `json:"data,omitempty"`
	Strings [][]byte        `json:"strings,omitempty"`
	Scalar  json.RawMessage `json:"scalar,omitempty"`
}

func tensorToWire(t *tf.Tensor) (special, error) {
	h, err := host.Read(t)
	return special{
		DType: h.DType.String(), Shape: append([]int{}, h.Shape...), Data: h.Data,
		Strings: xslices.Map(h.Strings, func(s string) []byte { return []byte(s) }),
	}, err
}

func (s special) tensor() (*tf.Tensor, error) {
	dtype, err := tf.ParseDType(s.DType)
	if err != nil {
		return nil, err
	}
	texts := xslices.Map(s.Strings, func(b []byte) string { return string(b) })
	t := host.Tensor{DType: dtype, Shape: s.Shape, Data: s.Data, Strings: texts}.Native()
	return t, t.Err()
}

// jsonFields calls visit for each field that encoding/json would use.
func jsonFields(v reflect.Value, visit func(name, options string, field reflect.Value) error) error {
	for _, f := range reflect.VisibleFields(v.Type()) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.IsExported() && name != "-" && (!f.Anonymous || f.Type.Kind() != reflect.Struct) {
			if err := visit(cmp.Or(name, f.Name), options, v.FieldByIndex(f.Index)); err != nil {
				return fmt.Errorf("%s: %w", f.Name, err)
			}
		}
	}
	return nil
}

// toWire returns a copy of v that encoding/json can write.
func toWire(v reflect.Value) (wire any, err error) {
	switch v.Kind() {
	case reflect.Invalid:
		return nil, nil
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map:
		if v.IsNil() {
			return nil, nil
		}
	}
	switch value := v.Interface().(type) {
	case *tf.Tensor:
		return tensorToWire(value)
	case tf.DType:
		return value.String(), nil
	case json.Marshaler, encoding.TextMarshaler, []byte:
		return value, nil
	}
	object := map[string]any{}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return toWire(v.Elem())
	case reflect.Float32, reflect.Float64:
		if f := v.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return special{Float: fmt.Sprint(f)}, nil
		}
	case reflect.Slice, reflect.Array:
		list := make([]any, v.Len())
		for i := range list {
			if list[i], err = toWire(v.Index(i)); err != nil {
				return nil, fmt.Errorf("%d: %w", i, err)
			}
		}
		return list, nil
	case reflect.Map:
		for key, item := range v.Seq2() {
			if object[fmt.Sprint(key)], err = toWire(item); err != nil {
				return nil, fmt.Errorf("%v: %w", key, err)
			}
		}
		return object, nil
	case reflect.Struct:
		return object, jsonFields(v, func(name, options string, field reflect.Value) (err error) {
			if !strings.Contains(options, "omit") || !field.IsZero() {
				object[name], err = toWire(field)
			}
			return err
		})
	}
	return v.Interface(), nil
}

// fromWire is json.Unmarshal, and also knows the special values.
func fromWire(raw json.RawMessage, v reflect.Value) error {
	_, custom := v.Addr().Interface().(json.Unmarshaler)
	switch {
	case custom || !bytes.Contains(raw, []byte(`{"$`)):
		if v.Type() == reflect.TypeFor[*tf.Tensor]() && string(raw) != "null" {
			return fmt.Errorf("want an array, got %.80s", raw)
		}
		return json.Unmarshal(raw, v.Addr().Interface())
	case bytes.HasPrefix(raw, []byte(`{"$float"`)), bytes.HasPrefix(raw, []byte(`{"$dtype"`)):
		return specialFromWire(raw, v)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return fromWire(raw, v.Elem())
	case v.Kind() == reflect.Interface:
		generic := reflect.ValueOf(new(map[string]any)).Elem()
		if raw[0] == '[' {
			generic = reflect.ValueOf(new([]any)).Elem()
		}
		defer func() { v.Set(generic) }()
		return fromWire(raw, generic)
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		return listFromWire(raw, v)
	case v.Kind() == reflect.Map || v.Kind() == reflect.Struct:
		return objectFromWire(raw, v)
	}
	return fmt.Errorf("%.80s does not fit in %v", raw, v.Type())
}

func specialFromWire(raw json.RawMessage, v reflect.Value) error {
	var s special
	if err := json.Unmarshal(raw, &s); err != nil {
		return err
	}
	switch {
	case s.Float != "" && (v.CanFloat() || v.Kind() == reflect.Interface):
		f, err := strconv.ParseFloat(s.Float, 64)
		v.Set(reflect.ValueOf(f).Convert(v.Type()))
		return err
	case s.DType != "" && reflect.TypeFor[*tf.Tensor]().AssignableTo(v.Type()):
		t, err := s.tensor()
		v.Set(reflect.ValueOf(t))
		return err
	case s.Scalar != nil:
		return fromWire(s.Scalar, v)
	}
	return fmt.Errorf("%.80s does not fit in %v", raw, v.Type())
}

func listFromWire(raw json.RawMessage, v reflect.Value) error {
	var items []json.RawMessage
	if err := json.Unmarshal(raw, &items); err != nil {
		return err
	}
	if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	}
	if v.Len() != len(items) {
		return fmt.Errorf("%d items do not fit in %v", len(items), v.Type())
	}
	for i, item := range items {
		if err := fromWire(item, v.Index(i)); err != nil {
			return fmt.Errorf("%d: %w", i, err)
		}
	}
	return nil
}

func objectFromWire(raw json.RawMessage, v reflect.Value) error {
	var items map[string]json.RawMessage
	if err := json.Unmarshal(raw, &items); err != nil {
		return err
	}
	if v.Kind() == reflect.Struct {
		return jsonFields(v, func(name, _ string, field reflect.Value) error {
			for key, item := range items {
				if strings.EqualFold(key, name) {
					return fromWire(item, field)
				}
			}
			return nil
		})
	}
	v.Set(reflect.MakeMap(v.Type()))
	for key, item := range items {
		value := reflect.New(v.Type().Elem()).Elem()
		if err := fromWire(item, value); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		v.SetMapIndex(reflect.ValueOf(key).Convert(v.Type().Key()), value)
	}
	return nil
}
