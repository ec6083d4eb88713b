package tabular

import (
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
)

func TestGoAndTheGraphReadDatesAlike(t *testing.T) {
	// With no order, each cell is the only one of its column.
	for order, cases := range map[DateOrder]map[string]string{
		"": {
			"2024-03-31":                    "2024-03-31T00:00:00",
			"2024/3/1 7:05":                 "2024-03-01T07:05:00",
			"2024-03-31T23:59:58.123+02:00": "2024-03-31T23:59:58",
			"2024-03-31 08:00:00 +0000 UTC": "2024-03-31T08:00:00",
			"2024-02-29T12:00:00Z":          "2024-02-29T12:00:00",
			"20240331":                      "2024-03-31T00:00:00",
			"2024年3月5日":                     "2024-03-05T00:00:00",
			"2024-03":                       "2024-03-01T00:00:00",
			"March 2024":                    "2024-03-01T00:00:00",
			"5-Mar-24":                      "2024-03-05T00:00:00",
			"05MAR1985":                     "1985-03-05T00:00:00",
			"Tue, 5 Mar 2024 12:30 AM":      "2024-03-05T00:30:00",
			"Sept. 2nd, 2024 at 3:04 p.m.":  "2024-09-02T15:04:00",
			"31.12.99":                      "1999-12-31T00:00:00",
			"12/31/2024 12:15 PM":           "2024-12-31T12:15:00",
			"04/04/2024":                    "2024-04-04T00:00:00",
			"03/04/2024":                    "",
			"2023-02-29":                    "",
			"2024-13-01":                    "",
			"2024-01-01 25:00":              "",
			"45123":                         "",
			"7:05 PM":                       "0000-01-01T19:05:00",
			"0:00":                          "0000-01-01T00:00:00",
			"25:00":                         "",
			"soon":                          "",
		},
		DayFirst:   {"03/04/2024": "2024-04-03T00:00:00", "2024-03-04": "2024-03-04T00:00:00", "12/31/2024": ""},
		MonthFirst: {"3/4/24": "2024-03-04T00:00:00", "4 March 2024": "2024-03-04T00:00:00", "31/12/2024": ""},
	} {
		column := Column{Name: "day", Kind: Date, DateOrder: order}
		inGraph := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{datePartsInGraph(column, in[0])}, nil
		}, tf.FunctionOptions{})
		for cell, want := range cases {
			table := tableOf(t, "n,day\n1,\""+cell+"\"\n", ReadOptions{DateOrder: order})
			for row := range table.source.Rows(t.Context()) {
				got, err := bindColumn(t.Context(), column, table, 1).date(row)
				parts, graphErr := inGraph.Call(nil, tf.FromSlice([]string{cell}))
				if want == "" {
					expect.OneLine(t, err, `line 2, column "day"`, cell)
					expect.Error(t, graphErr, `"day"`, cell)
					continue
				}
				if err != nil || graphErr != nil || got.String() != want {
					t.Fatalf("%q: got %v, %v and %v, want %s", cell, got, err, graphErr, want)
				}
				reference.Near(t, cell, parts[0], tf.FromSlice(new(got.parts())[:], 1, dateParts).Cast(tf.Float32), 1e-7)
			}
		}
		expect.NoError(t, inGraph.Close())
	}
}

func TestTheCalendarAgreesWithPackageTime(t *testing.T) {
	var parts, days, weekdays []float32
	for day := -30_000; day < 50_000; day += 11 {
		d := time.Unix(int64(day)*86400, 0).UTC()
		parts = append(parts, float32(d.Year()), float32(d.Month()), float32(d.Day()), 0)
		days, weekdays = append(days, float32(day)), append(weekdays, float32((d.Weekday()+6)%7))
	}
	got := calendar(tf.FromSlice(parts, len(days), dateParts))
	reference.Near(t, "days", got[0], tf.FromSlice(days, len(days), 1), 0)
	reference.Near(t, "weekdays", got[3], tf.FromSlice(weekdays, len(days), 1), 0)
}
