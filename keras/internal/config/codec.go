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

// EncodeSubtype says how the values of type S are written in fields of the
// interface type T, which has a codec already.
func EncodeSubtype[T, S any](encode func(S) (any, error)) {
	stored, _ := codecs.Load(reflect.TypeFor[T]())
	usual := stored.(codec)
	codecs.Store(reflect.TypeFor[T](), codec{decode: usual.decode, encode: func(v reflect.Value, depth int) (any, error) {
		if value, ok := v.Interface().(S); ok {
			return encode(value)
		}
		return usual.encode(v, depth)
	}})
}
