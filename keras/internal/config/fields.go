package config

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tfgopher/tfgopher/internal/naming"
)

// field is a parsed tag.
type field struct {
	name     string   // in Go
	keys     []string // the key, then its aliases
	index    []int
	fallback any // the default, or nil
	allowed  []any
	min, max float64

	blank, ignore, not, null, nullZero, omitZero, required, scalar, tuple, shape bool
}

var parsedFields sync.Map // reflect.Type to []field

func fieldsOf(t reflect.Type) ([]field, error) {
	if cached, ok := parsedFields.Load(t); ok {
		return cached.([]field), nil
	}
	var own, embedded []field
	for i := range t.NumField() {
		member := t.Field(i)
		tag, tagged := member.Tag.Lookup("keras")
		switch {
		case tag == "-":
		case tagged:
			f, err := parseTag(member, tag)
			if err != nil {
				return nil, fmt.Errorf("the keras tag of %s.%s: %w", t, member.Name, err)
			}
			own = append(own, f)
		case member.Anonymous && member.Type.Kind() == reflect.Struct:
			inner, err := fieldsOf(member.Type)
			if err != nil {
				return nil, err
			}
			for _, f := range inner {
				f.index = append([]int{i}, f.index...)
				embedded = append(embedded, f)
			}
		}
	}
	// As in Go, a struct's own field hides an embedded one.
	embedded = slices.DeleteFunc(embedded, func(e field) bool {
		return slices.ContainsFunc(own, func(f field) bool { return f.keys[0] == e.keys[0] })
	})
	own = append(own, embedded...)
	parsedFields.Store(t, own)
	return own, nil
}

// checkTagged refuses an exported field that a file would lose without a word.
func checkTagged(t reflect.Type) error {
	for member := range t.Fields() {
		switch _, tagged := member.Tag.Lookup("keras"); {
		case tagged:
		case member.Anonymous && member.Type.Kind() == reflect.Struct:
			if err := checkTagged(member.Type); err != nil {
				return err
			}
		case member.IsExported():
			return fmt.Errorf("%s.%s would not be saved: tag it `keras:\"%s\"`, or `keras:\"-\"` to leave it out of files",
				t, member.Name, naming.SnakeCase(member.Name))
		}
	}
	return nil
}

func parseTag(member reflect.StructField, tag string) (field, error) {
	parts := splitOptions(tag)
	f := field{
		name: member.Name, keys: strings.Split(parts[0], "|"), index: member.Index,
		blank: member.Name == "_", min: math.Inf(-1), max: math.Inf(1),
	}
	flags := map[string]*bool{
		"ignore": &f.ignore, "not": &f.not, "null": &f.null, "nullzero": &f.nullZero, "omitzero": &f.omitZero,
		"required": &f.required, "scalar": &f.scalar, "tuple": &f.tuple, "shape": &f.shape,
	}
	for _, part := range parts[1:] {
		var err error
		switch option, argument, _ := strings.Cut(part, "="); option {
		case "default":
			f.fallback = literal(argument)
		case "only", "oneof":
			for choice := range strings.SplitSeq(argument, "|") {
				f.allowed = append(f.allowed, literal(choice))
			}
		case "alias":
			f.keys = append(f.keys, strings.Split(argument, "|")...)
		case "min":
			f.min, err = strconv.ParseFloat(argument, 64)
		case "max":
			f.max, err = strconv.ParseFloat(argument, 64)
		default:
			if flags[option] == nil {
				return f, fmt.Errorf("unknown option %q", option)
			}
			*flags[option] = true
		}
		if err != nil {
			return f, err
		}
	}
	switch {
	case f.blank && !f.ignore && f.allowed == nil:
		return f, errors.New("a blank field needs the option only or ignore")
	case !f.blank && !member.IsExported():
		return f, errors.New("the field is not exported")
	case f.not && member.Type.Kind() != reflect.Bool:
		return f, errors.New("the option not needs a bool")
	}
	return f, nil
}

// splitOptions splits at the commas that are outside brackets.
func splitOptions(tag string) []string {
	var parts []string
	depth, start := 0, 0
	for i, c := range tag {
		switch {
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == ',' && depth == 0:
			parts = append(parts, tag[start:i])
			start = i + 1
		}
	}
	return append(parts, tag[start:])
}

func literal(text string) any {
	if value, err := Parse([]byte(text)); err == nil {
		return value
	}
	return text
}

// allow checks a JSON value against the options only, oneof, min and max.
func (f field) allow(value any) error {
	if f.allowed != nil && !slices.ContainsFunc(f.allowed, func(a any) bool { return same(a, value) }) {
		return fmt.Errorf("%s is not supported; it must be one of %s", Show(value), Show(f.allowed))
	}
	if !f.bounded() {
		return nil
	}
	items, isList := Unwrap(value).([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		switch x, ok := asFloat(item); {
		case ok && !(x >= f.min) && !math.IsInf(f.min, -1):
			return fmt.Errorf("must be at least %.15g, not %.15g", f.min, x)
		case ok && !(x <= f.max):
			return fmt.Errorf("must be at most %.15g, not %.15g", f.max, x)
		}
	}
	return nil
}

func (f field) bounded() bool { return !math.IsInf(f.min, -1) || !math.IsInf(f.max, 1) }

// Resolve returns a shallow copy of a struct, or of the struct behind a
// pointer or interface, with its defaults filled in. It checks the options
// required, oneof, min and max.
func Resolve[T any](settings T) (T, error) {
	v := reflect.ValueOf(settings)
	if _, err := structOf(v); err != nil {
		return settings, err
	}
	whole, inner := shallowCopy(v)
	fields, err := fieldsOf(inner.Type())
	if err != nil {
		return settings, err
	}
	for _, f := range fields {
		if f.blank {
			continue
		}
		if err := f.resolve(inner.FieldByIndex(f.index)); err != nil {
			return settings, fmt.Errorf("%s.%s: %w", inner.Type().Name(), f.name, err)
		}
	}
	return whole.Interface().(T), nil
}

func (f field) resolve(v reflect.Value) error {
	switch {
	case v.IsZero() && f.required:
		return errors.New("must be set")
	case v.IsZero() && f.fallback != nil:
		return decodeValue(f.fallback, v, f)
	case v.IsZero() || (f.allowed == nil && !f.bounded()):
		return nil
	}
	value, err := encodeValue(v, f, 0)
	if err != nil {
		return err
	}
	return f.allow(value)
}

// shallowCopy copies a value, or what it points to. The copy is whole, and
// inner is its settable content.
func shallowCopy(v reflect.Value) (whole, inner reflect.Value) {
	pointer := reflect.New(reflect.Indirect(v).Type())
	pointer.Elem().Set(reflect.Indirect(v))
	if v.Kind() == reflect.Pointer {
		return pointer, pointer.Elem()
	}
	return pointer.Elem(), pointer.Elem()
}

func structOf(v reflect.Value) (reflect.Value, error) {
	if v = reflect.Indirect(v); !v.IsValid() {
		return v, errors.New("expected a struct of settings, got nil")
	}
	if v.Kind() != reflect.Struct {
		return v, fmt.Errorf("expected a struct of settings, got %s", v.Type())
	}
	return v, nil
}
