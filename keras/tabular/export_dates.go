package tabular

import (
	"fmt"
	"math"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// datePartsInGraph does what [readDate] does, with TensorFlow's ops: it turns [rows] of text into [rows, dateParts].
func datePartsInGraph(c Column, cells *tf.Tensor) *tf.Tensor {
	// Each spelling is rewritten as |year|month|day|hour|minute|second|half|ordered|, which no other pattern matches.
	text := op.StringLower(cells)
	for _, s := range dateSpellings {
		text = op.StaticRegexReplace(text, s.pattern.String(), fmt.Sprintf(`|\%d|\%d|\%d|\4|\5|\6|\7|%v|`, s.year, s.month, s.day, boolToFloat(s.ordered)))
	}
	matched := op.StaticRegexFullMatch(text, `(?:\|[0-9a-z]{0,4}){8}\|`)
	text = tf.Where(matched, text, tf.Scalar("|||||||||"))
	field := func(i int, kept, rewrite string) *tf.Tensor {
		return op.StaticRegexReplace(text, fmt.Sprintf(`^(?:\|[^|]*){%d}\|(%s).*$`, i, kept), rewrite)
	}
	word := func(i int) *tf.Tensor { return field(i, `[^|]*`, `\1`) }
	number := func(i int) *tf.Tensor { return op.StringToNumber(field(i, `\d*`, `0\1`)) }
	count := func(condition *tf.Tensor) *tf.Tensor { return condition.Cast(tf.Float32) }

	year, hour, minute, second, half := number(0), number(3), number(4), number(5), word(6)
	year = tf.Where(op.StaticRegexFullMatch(word(0), `\d\d`), year.Add(100-firstTwoDigitYear%100).Mod(100).Add(firstTwoDigitYear), year)
	month := number(1).Add(count(word(1).ExpandDims(1).Equal(tf.FromSlice(monthNames))).Mul(tf.Range(1, 13, 1).Cast(tf.Float32)).Sum(1))
	month = month.Add(count(word(1).Equal(tf.Scalar(""))))
	day := number(2).Add(count(word(2).Equal(tf.Scalar(""))))
	hour = tf.Where(half.Equal(tf.Scalar("")), hour, hour.Mod(12).Add(count(half.Equal(tf.Scalar("p"))).Mul(12)))

	// Such a date has been read with its day first.
	swap, valid := number(7).Equal(1), matched
	switch c.DateOrder {
	case DayFirst:
	case MonthFirst:
		day, month = tf.Where(swap, month, day), tf.Where(swap, day, month)
	default:
		valid = valid.And(swap.Not().Or(day.Equal(month)).Or(day.Maximum(month).Greater(12)))
		day, month = tf.Where(swap, day.Maximum(month), day), tf.Where(swap, day.Minimum(month), month)
	}
	leap := count(year.Mod(4).Equal(0)).Sub(count(year.Mod(100).Equal(0))).Add(count(year.Mod(400).Equal(0)))
	monthDays := tf.FromSlice([]float32{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0}).Gather(month.Minimum(13).Cast(tf.Int32), 0)
	valid = valid.And(day.Greater(0)).And(day.LessEqual(monthDays.Add(leap.Mul(count(month.Equal(2))))))
	valid = valid.And(hour.Less(24)).And(minute.Less(60)).And(second.LessEqual(60))

	// An Assert would keep a server from batching requests. This op fails for a row of its own, and quotes it.
	missing := cells.Equal(tf.Scalar(""))
	complaint := op.StringJoin([]*tf.Tensor{tf.Scalar(fmt.Sprintf("want a date like 2024-03-31 in the column %q, got ", c.Name)), cells})
	zero := op.StringToNumber(tf.Where(valid.Or(missing), tf.Scalar("0"), complaint))
	parts := tf.Stack(1, year.Add(zero), month, day, hour.Mul(3600).Add(minute.Mul(60)).Add(second).Div(3600))
	return tf.Where(missing.ExpandDims(1), float32(math.NaN()), parts)
}
