package structmap

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// getLeaf compiles the conversion of one element, or returns nil if there is none.
func getLeaf(t reflect.Type, id tfpb.DataType, asText bool) get {
	from, own := dtypes[id], ownDType(t)
	switch to := dtypes[own].class; {
	case from.class == text:
		parse := parserOf(t, asText)
		if parse == nil {
			return nil
		}
		return func(r *Reader, v reflect.Value) error { return parse(r.text(), v) }
	case from.class == floating && to == floating:
		return func(r *Reader, v reflect.Value) error {
			setFloat(v, own, floatFromBits(id, readBits(r.bytes(from.size))))
			return nil
		}
	case from.class == complexNumber && to == complexNumber:
		return func(r *Reader, v reflect.Value) error {
			part := func() float64 { return floatFromBits(partDType(id), readBits(r.bytes(from.size/2))) }
			v.SetComplex(complex(part(), part()))
			return nil
		}
	case t == timeType && id == tfpb.DataType_DT_INT64:
		return func(r *Reader, v reflect.Value) error {
			*timeAt(v) = time.Unix(int64(readBits(r.bytes(from.size))), 0).UTC()
			return nil
		}
	case t == timeType && id == tfpb.DataType_DT_DOUBLE:
		return func(r *Reader, v reflect.Value) error {
			if seconds := floatFromBits(id, readBits(r.bytes(from.size))); !math.IsNaN(seconds) {
				*timeAt(v) = time.UnixMicro(int64(math.Round(seconds * 1e6))).UTC()
			}
			return nil
		}
	case (from.class.isInteger() || from.class == boolean) && (to.isInteger() || to == boolean || to == floating):
		return func(r *Reader, v reflect.Value) error {
			bits := readBits(r.bytes(from.size))
			if unused := 64 - 8*from.size; from.class == signed && int64(bits)<<unused < 0 {
				return setNegative(v, own, int64(bits)<<unused>>unused)
			}
			return setNatural(v, own, bits)
		}
	}
	return nil
}

func setFloat(v reflect.Value, own tfpb.DataType, x float64) {
	if v.CanFloat() {
		v.SetFloat(x)
	} else {
		v.SetUint(floatBits(own, x))
	}
}

func setNegative(v reflect.Value, own tfpb.DataType, n int64) error {
	switch class := dtypes[own].class; {
	case class == floating:
		setFloat(v, own, float64(n))
	case class == signed && !v.OverflowInt(n):
		v.SetInt(n)
	default:
		return fmt.Errorf("%d does not fit in %v", n, v.Type())
	}
	return nil
}

func setNatural(v reflect.Value, own tfpb.DataType, n uint64) error {
	switch class := dtypes[own].class; {
	case class == floating:
		setFloat(v, own, float64(n))
	case class == signed && n <= math.MaxInt64 && !v.OverflowInt(int64(n)):
		v.SetInt(int64(n))
	case class == unsigned && !v.OverflowUint(n):
		v.SetUint(n)
	case class == boolean && n <= 1:
		v.SetBool(n == 1)
	default:
		return fmt.Errorf("%d does not fit in %v", n, v.Type())
	}
	return nil
}

// truths are the spellings of a class that is a bool, in lower case.
var truths = map[string]bool{
	"true": true, "t": true, "yes": true, "y": true, "1": true, "on": true,
	"false": false, "f": false, "no": false, "n": false, "0": false, "off": false,
}

// parserOf reads text, such as the name of a class, as a value of a type. It returns nil if it cannot.
func parserOf(t reflect.Type, asText bool) func(s string, v reflect.Value) error {
	var parse func(s string, v reflect.Value) bool
	switch class := dtypes[ownDType(t)].class; {
	case t == timeType:
		parse = parseTime
	case reflect.PointerTo(t).Implements(unmarshalerType):
		return func(s string, v reflect.Value) error {
			return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(s))
		}
	case class == text:
		parse = func(s string, v reflect.Value) bool { v.SetString(s); return true }
	case isBytes(t):
		parse = func(s string, v reflect.Value) bool { v.SetBytes([]byte(s)); return true }
	case class == boolean:
		parse = func(s string, v reflect.Value) bool {
			for spelling, truth := range truths {
				if strings.EqualFold(s, spelling) {
					v.SetBool(truth)
					return true
				}
			}
			return false
		}
	case class == signed:
		parse = func(s string, v reflect.Value) bool {
			n, err := strconv.ParseInt(s, 10, t.Bits())
			v.SetInt(n)
			return err == nil
		}
	case class == unsigned:
		parse = func(s string, v reflect.Value) bool {
			n, err := strconv.ParseUint(s, 10, t.Bits())
			v.SetUint(n)
			return err == nil
		}
	case asText && (t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64):
		parse = func(s string, v reflect.Value) bool {
			x, err := strconv.ParseFloat(s, t.Bits())
			v.SetFloat(x)
			return err == nil
		}
	default:
		return nil
	}
	return func(s string, v reflect.Value) error {
		if !parse(s, v) {
			return fmt.Errorf("%.100q cannot be read as %v", s, t)
		}
		return nil
	}
}

func parseTime(s string, v reflect.Value) bool {
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if parsed, err := time.Parse(layout, s); err == nil {
			*timeAt(v) = parsed
			return true
		}
	}
	return s == ""
}
