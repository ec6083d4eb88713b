package config

import (
	"reflect"
	"sync"
)

type codec struct {
	encode func(v reflect.Value, depth int) (any, error)
	decode func(value any, v reflect.Value) error
}

var codecs sync.Map // reflect.Type to codec

// Codec says how every field of type T is written and read. It replaces what
// an earlier [NewRegistry] said. Neither function sees nil.
func Codec[T any](encode func(T) (any, error), decode func(any) (T, error)) {
	setCodec(func(value T, _ int) (any, error) { return encode(value) }, decode)
}

func setCodec[T any](encode func(T, int) (any, error), decode func(any) (T, error)) {
	codecs.Store(reflect.TypeFor[T](), codec{
		encode: func(v reflect.Value, depth int) (any, error) { return encode(v.Interface().(T), depth) },
		decode: func(value any, v reflect.Value) error {
			decoded, err := decode(value)
			v.Set(reflect.ValueOf(&decoded).Elem())
			return err
		},
	})
}
