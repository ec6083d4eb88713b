package parquettable

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"github.com/tfgopher/tfgopher/internal/formats/table"
)

const secondsPerDay = 24 * 60 * 60

// spelling says how the values of a column are written as text.
type spelling struct {
	kind        table.Type
	appendValue func(text []byte, v parquet.Value) []byte
}

func spellingOf(t parquet.Type) spelling {
	var logical format.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		logical = l.Value
	}
	switch l := logical.(type) {
	case *format.NullType:
		return spelling{table.Text, func(text []byte, _ parquet.Value) []byte { return text }}
	case *format.IntType:
		if !l.IsSigned && l.BitWidth == 64 { // As text, since an int64 may not hold it.
			return spelling{table.Text, func(text []byte, v parquet.Value) []byte { return strconv.AppendUint(text, v.Uint64(), 10) }}
		} else if !l.IsSigned {
			return spelling{table.Integer, func(text []byte, v parquet.Value) []byte { return strconv.AppendUint(text, uint64(v.Uint32()), 10) }}
		}
	case *format.DecimalType:
		return decimalSpelling(l)
	case *format.DateType:
		return timeSpelling(table.Date, time.DateOnly, func(v parquet.Value) time.Time { return time.Unix(integer(v)*secondsPerDay, 0) })
	case *format.TimeType:
		return timeSpelling(table.Text, "15:04:05.999999999", sinceEpoch(l.Unit))
	case *format.TimestampType:
		if l.IsAdjustedToUTC {
			return timeSpelling(table.UTCTime, time.RFC3339Nano, sinceEpoch(l.Unit))
		}
		return timeSpelling(table.LocalTime, table.LocalTimeLayout, sinceEpoch(l.Unit))
	case *format.UUIDType:
		return spelling{table.Text, func(text []byte, v parquet.Value) []byte {
			b := v.ByteArray()
			return fmt.Appendf(text, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}}
	case *format.Float16Type:
		return spelling{table.Number, func(text []byte, v parquet.Value) []byte {
			return table.AppendFloat(text, float64(float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32()), 32)
		}}
	}
	return physicalSpelling(t.Kind())
}

func physicalSpelling(kind parquet.Kind) spelling {
	switch kind {
	case parquet.Boolean:
		return spelling{table.Bool, func(text []byte, v parquet.Value) []byte { return strconv.AppendBool(text, v.Boolean()) }}
	case parquet.Int32, parquet.Int64:
		return spelling{table.Integer, func(text []byte, v parquet.Value) []byte { return strconv.AppendInt(text, integer(v), 10) }}
	case parquet.Float:
		return spelling{table.Number, func(text []byte, v parquet.Value) []byte { return table.AppendFloat(text, float64(v.Float()), 32) }}
	case parquet.Double:
		return spelling{table.Number, func(text []byte, v parquet.Value) []byte { return table.AppendFloat(text, v.Double(), 64) }}
	case parquet.Int96: // Spark's and Impala's times: nanoseconds, then the Julian day.
		return timeSpelling(table.LocalTime, table.LocalTimeLayout, func(v parquet.Value) time.Time {
			const julianEpoch = 2440588
			words := v.Int96()
			return time.Unix((int64(words[2])-julianEpoch)*secondsPerDay, int64(words[1])<<32|int64(words[0]))
		})
	default:
		return spelling{table.Text, func(text []byte, v parquet.Value) []byte {
			if utf8.Valid(v.ByteArray()) {
				return append(text, v.ByteArray()...)
			}
			return base64.StdEncoding.AppendEncode(text, v.ByteArray())
		}}
	}
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func timeSpelling(kind table.Type, layout string, timeOf func(parquet.Value) time.Time) spelling {
	return spelling{kind, func(text []byte, v parquet.Value) []byte { return timeOf(v).UTC().AppendFormat(text, layout) }}
}

func sinceEpoch(unit format.TimeUnit) func(parquet.Value) time.Time {
	tick := unit.Value.Duration()
	perSecond := int64(time.Second / tick)
	return func(v parquet.Value) time.Time {
		return time.Unix(integer(v)/perSecond, integer(v)%perSecond*int64(tick))
	}
}

func decimalSpelling(d *format.DecimalType) spelling {
	const digitsOfFloat64, maxScale, maxBytes = 15, 1000, 512
	if d.Scale < 0 || d.Scale > maxScale {
		panic(fmt.Sprintf("a decimal has the scale %d", d.Scale))
	}
	kind, unit := table.Number, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(d.Scale)), nil)
	if d.Precision > digitsOfFloat64 {
		kind = table.Text
	}
	return spelling{kind, func(text []byte, v parquet.Value) []byte {
		n := new(big.Int)
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			n.SetInt64(integer(v))
		} else if b := v.ByteArray(); len(b) > maxBytes {
			panic(fmt.Sprintf("a decimal has %d bytes", len(b)))
		} else if n.SetBytes(b); len(b) > 0 && b[0] >= 0x80 { // Two's complement.
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
		return append(text, new(big.Rat).SetFrac(n, unit).FloatString(int(d.Scale))...)
	}}
}
