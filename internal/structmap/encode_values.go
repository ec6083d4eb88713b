package structmap

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// putLeaf compiles the conversion of one value. If there is none, it may give a hint.
func putLeaf(t reflect.Type, id tfpb.DataType, f field) (_ put, hint string) {
	switch to := dtypes[id]; to.class {
	case text:
		return putText(t, f.asText)
	case floating:
		if t == timeType && f.inParts {
			return putTimeParts(id), ""
		}
		return putFloat(t, id)
	case complexNumber:
		if dtypes[ownDType(t)].class != complexNumber {
			return nil, ""
		}
		part := partDType(id)
		return func(b *Buffer, v reflect.Value) error {
			z := complex(math.NaN(), math.NaN())
			if v.IsValid() {
				z = v.Complex()
			}
			b.Data = appendBits(appendBits(b.Data, to.size/2, floatBits(part, real(z))), to.size/2, floatBits(part, imag(z)))
			return nil
		}, ""
	case boolean, signed, unsigned:
		if t == timeType && f.inParts {
			return nil, timeHint
		}
		return putInteger(t, id)
	}
	return nil, ""
}

// timeAt avoids the copy on the heap that Interface makes of a struct.
func timeAt(v reflect.Value) *time.Time { return v.Addr().Interface().(*time.Time) }

const timeHint = "a time is text, the seconds since 1970 as an int64 or float64, or four floats for its year, month, day and hours"

// timeParts is how many floats stand for a time.
const timeParts = 4

// putTimeParts gives the year, the month, the day and the hours since midnight, in the time's own zone.
func putTimeParts(id tfpb.DataType) put {
	size := dtypes[id].size
	return func(b *Buffer, v reflect.Value) error {
		parts := [timeParts]float64{math.NaN(), math.NaN(), math.NaN(), math.NaN()}
		if v.IsValid() && !timeAt(v).IsZero() {
			year, month, day := timeAt(v).Date()
			hour, minute, second := timeAt(v).Clock()
			parts = [...]float64{float64(year), float64(month), float64(day), float64(hour*3600+minute*60+second) / 3600}
		}
		for _, part := range parts {
			b.Data = appendBits(b.Data, size, floatBits(id, part))
		}
		return nil
	}
}

func putText(t reflect.Type, asText bool) (_ put, hint string) {
	var format func(v reflect.Value) (string, error)
	switch class := dtypes[ownDType(t)].class; {
	case t == timeType:
		format = func(v reflect.Value) (string, error) {
			if timeAt(v).IsZero() {
				return "", nil
			}
			return timeAt(v).Format(time.RFC3339Nano), nil
		}
	case reflect.PointerTo(t).Implements(marshalerType):
		format = func(v reflect.Value) (string, error) {
			marshaled, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
			return string(marshaled), err
		}
	case class == text:
		format = func(v reflect.Value) (string, error) { return v.String(), nil }
	case isBytes(t):
		format = func(v reflect.Value) (string, error) { return string(v.Bytes()), nil }
	case class == boolean:
		format = func(v reflect.Value) (string, error) { return strconv.FormatBool(v.Bool()), nil }
	case class == signed:
		format = func(v reflect.Value) (string, error) { return strconv.FormatInt(v.Int(), 10), nil }
	case class == unsigned:
		format = func(v reflect.Value) (string, error) { return strconv.FormatUint(v.Uint(), 10), nil }
	case t.Kind() != reflect.Float32 && t.Kind() != reflect.Float64:
		return nil, ""
	case !asText:
		return nil, "to send a number as text, add the option string to its tag"
	default:
		format = func(v reflect.Value) (string, error) {
			if math.IsNaN(v.Float()) {
				return "", nil
			}
			return strconv.FormatFloat(v.Float(), 'f', -1, t.Bits()), nil
		}
	}
	return func(b *Buffer, v reflect.Value) (err error) {
		var s string
		if v.IsValid() {
			s, err = format(v)
		}
		b.Strings = append(b.Strings, s)
		return err
	}, ""
}

func bit(v reflect.Value) uint64 {
	if v.Bool() {
		return 1
	}
	return 0
}

func putFloat(t reflect.Type, id tfpb.DataType) (_ put, hint string) {
	var number func(v reflect.Value) float64
	switch own := ownDType(t); {
	case t == timeType && id != tfpb.DataType_DT_DOUBLE:
		return nil, timeHint
	case t == timeType:
		number = func(v reflect.Value) float64 {
			if timeAt(v).IsZero() {
				return math.NaN()
			}
			return float64(timeAt(v).Unix()) + float64(timeAt(v).Nanosecond())/1e9
		}
	case dtypes[own].class == boolean:
		number = func(v reflect.Value) float64 { return float64(bit(v)) }
	case dtypes[own].class == signed:
		number = func(v reflect.Value) float64 { return float64(v.Int()) }
	case dtypes[own].class == unsigned:
		number = func(v reflect.Value) float64 { return float64(v.Uint()) }
	case dtypes[own].class != floating:
		return nil, ""
	case t.Kind() == reflect.Uint16:
		number = func(v reflect.Value) float64 { return floatFromBits(own, v.Uint()) }
	default:
		number = reflect.Value.Float
	}
	size := dtypes[id].size
	return func(b *Buffer, v reflect.Value) error {
		x := math.NaN()
		if v.IsValid() {
			x = number(v)
		}
		b.Data = appendBits(b.Data, size, floatBits(id, x))
		return nil
	}, ""
}

func putInteger(t reflect.Type, id tfpb.DataType) (_ put, hint string) {
	to := dtypes[id]
	lowest, highest := int64(0), uint64(math.MaxUint64)>>(64-8*to.size)
	if to.class == signed {
		lowest, highest = math.MinInt64>>(64-8*to.size), highest>>1
	}
	var number func(v reflect.Value) (bits uint64, fits bool)
	switch class := dtypes[ownDType(t)].class; {
	case class == boolean:
		number = func(v reflect.Value) (uint64, bool) { return bit(v), true }
	case to.class == boolean:
		return nil, ""
	case t == timeType && id != tfpb.DataType_DT_INT64:
		return nil, timeHint
	case t == timeType:
		number = func(v reflect.Value) (uint64, bool) { return uint64(timeAt(v).Unix()), !timeAt(v).IsZero() }
	case class == signed:
		number = func(v reflect.Value) (uint64, bool) {
			n := v.Int()
			return uint64(n), n >= lowest && (n < 0 || uint64(n) <= highest)
		}
	case class == unsigned:
		number = func(v reflect.Value) (uint64, bool) { return v.Uint(), v.Uint() <= highest }
	default:
		return nil, ""
	}
	return func(b *Buffer, v reflect.Value) error {
		if !v.IsValid() {
			return fmt.Errorf("the value is missing, and a tensor of %s has no way to say so", to.kind)
		}
		bits, fits := number(v)
		if !fits {
			return fmt.Errorf("%v does not fit in a tensor of %s", v, to.kind)
		}
		b.Data = appendBits(b.Data, to.size, bits)
		return nil
	}, ""
}
