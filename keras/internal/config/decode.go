package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Decode sets the tagged fields of the struct that into points to. Fields
// whose keys are absent keep their values.
func Decode(config Dict, into any) error {
	v, err := structOf(reflect.ValueOf(into))
	if err != nil {
		return err
	}
	return decodeStruct(config, v)
}

// DecodeValue is the inverse of [EncodeValue]. Null gives the zero value.
func DecodeValue[T any](value any) (T, error) {
	var out T
	err := decodeValue(value, reflect.ValueOf(&out).Elem(), field{})
	return out, err
}

func within(key string, err error) error {
	if errors.Is(err, errTooDeep) {
		return errTooDeep
	}
	return fmt.Errorf("setting %q: %w", key, err)
}

func decodeStruct(config Dict, v reflect.Value) error {
	fields, err := fieldsOf(v.Type())
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		i := slices.IndexFunc(fields, func(f field) bool { return slices.Contains(f.keys, key) })
		if i < 0 {
			return fmt.Errorf("unknown setting %q; the settings are: %s", key, settingNames(fields))
		}
		if err := fields[i].decode(config[key], v.FieldByIndex(fields[i].index)); err != nil {
			return within(key, err)
		}
	}
	return nil
}

func settingNames(fields []field) string {
	var names []string
	for _, f := range fields {
		if !f.blank {
			names = append(names, f.keys[0])
		}
	}
	return strings.Join(names, ", ")
}

func (f field) decode(value any, v reflect.Value) error {
	switch {
	case f.ignore:
		return nil
	case f.blank:
		return f.allow(value)
	case value == nil && f.nullZero:
		return decodeValue(0, v, f)
	case value == nil && f.fallback != nil && v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		return nil
	}
	if err := decodeValue(value, v, f); err != nil {
		return err
	}
	if f.not {
		v.SetBool(!v.Bool())
	}
	if v.IsZero() && f.fallback != nil && !same(value, f.fallback) {
		return fmt.Errorf("%s is not supported", Show(value))
	}
	if value == nil {
		return nil
	}
	return f.allow(value)
}

func decodeValue(value any, v reflect.Value, f field) error {
	if value == nil {
		v.SetZero()
		if f.shape && v.CanInt() {
			v.SetInt(-1)
		}
		return nil
	}
	// The caller may have decoded a part itself, such as a layer that is shared.
	if v.Kind() == reflect.Interface && v.NumMethod() > 0 && reflect.TypeOf(value).Implements(v.Type()) {
		v.Set(reflect.ValueOf(value))
		return nil
	}
	if c, ok := codecs.Load(v.Type()); ok {
		return c.(codec).decode(value, v)
	}
	switch kind := v.Kind(); {
	case kind == reflect.Interface && v.NumMethod() == 0:
		v.Set(reflect.ValueOf(value))
		return nil
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return decodeValue(value, v.Elem(), f)
	case kind == reflect.Slice || kind == reflect.Array:
		return decodeList(Unwrap(value), v, f)
	case kind == reflect.Struct || kind == reflect.Map:
		return decodeObject(value, v)
	}
	return decodeScalar(Unwrap(value), v)
}

func decodeScalar(value any, v reflect.Value) error {
	var ok bool
	var expected string
	switch {
	case v.Kind() == reflect.Bool:
		expected = "true or false"
		truth := value == true || same(value, 1)
		ok = truth || value == false || same(value, 0)
		v.SetBool(truth)
	case v.Kind() == reflect.String:
		var text string
		text, ok = value.(string)
		expected = "a string"
		v.SetString(text)
	case v.CanInt():
		n, whole := asInt(value)
		expected, ok = "a whole number", whole && !v.OverflowInt(n)
		v.SetInt(n)
	case v.CanUint():
		n, whole := asInt(value)
		expected, ok = "a whole number from 0 up", whole && n >= 0 && !v.OverflowUint(uint64(n))
		v.SetUint(uint64(n))
	case v.CanFloat():
		var x float64
		x, ok = asFloat(value)
		expected = "a number"
		v.SetFloat(x)
	default:
		return fmt.Errorf("a %s cannot be read from a config", v.Type())
	}
	if !ok {
		return fmt.Errorf("expected %s, got %s", expected, Show(value))
	}
	return nil
}

func decodeList(value any, v reflect.Value, f field) error {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	switch {
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	case !isList:
		items = slices.Repeat(items, v.Len())
	case len(items) != v.Len():
		return fmt.Errorf("expected %d values, got %s", v.Len(), Show(value))
	}
	for i, item := range items {
		if item == nil && v.Index(i).CanInt() && !f.shape {
			return fmt.Errorf("expected whole numbers, got %s", Show(value))
		}
		if err := decodeValue(item, v.Index(i), f); err != nil {
			return err
		}
	}
	return nil
}

func decodeObject(value any, v reflect.Value) error {
	object, ok := value.(Dict)
	switch {
	case !ok:
		return fmt.Errorf("expected an object, got %s", Show(value))
	case v.Kind() == reflect.Struct:
		return decodeStruct(object, v)
	case v.Type().Key().Kind() != reflect.String:
		return fmt.Errorf("a %s cannot be read from a config", v.Type())
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), len(object)))
	for key, item := range object {
		element := reflect.New(v.Type().Elem()).Elem()
		if err := decodeValue(item, element, field{}); err != nil {
			return within(key, err)
		}
		v.SetMapIndex(reflect.ValueOf(key).Convert(v.Type().Key()), element)
	}
	return nil
}

// Unmarshal is [Parse] and [DecodeValue] for a value that must not be null.
func Unmarshal[T any](data []byte) (out T, err error) {
	value, err := Parse(data)
	if err != nil {
		return out, err
	}
	if value == nil {
		return out, errors.New("expected a name or a config, got null")
	}
	return DecodeValue[T](value)
}
