package main

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/keras/tabular"
)

// tableFlags say how to read a table.
type tableFlags struct {
	separator, decimal  string
	encoding, dateOrder string
	firstLine           int
	noHeader            bool
}

func (f *tableFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.separator, "separator", "", "the `CHARACTER` between the cells (default: found from the file)")
	flags.StringVar(&f.decimal, "decimal", "", "the decimal `MARK` of the CSV file (default: found from the file)")
	flags.StringVar(&f.encoding, "encoding", "", "the `NAME` of the CSV file's encoding, such as windows-1252 (default: UTF-8)")
	flags.StringVar(&f.dateOrder, "date-order", "", "read dates like 03/04/2024 in this `ORDER`: day-first or month-first (default: as the column's other dates show)")
	flags.IntVar(&f.firstLine, "first-line", 0, "the `LINE` at which the table starts (default: found from the file)")
	flags.BoolVar(&f.noHeader, "no-header", false, "the table has no header, and its columns are called 0, 1 and so on")
}

func (f tableFlags) open(ctx context.Context, path string) (*tabular.Table, error) {
	options := tabular.ReadOptions{NoHeader: f.noHeader, FirstLine: f.firstLine, Encoding: f.encoding, DateOrder: tabular.DateOrder(f.dateOrder)}
	for setting, text := range map[*rune]string{&options.Separator: f.separator, &options.Decimal: f.decimal} {
		if runes := []rune(text); len(runes) > 1 {
			return nil, fmt.Errorf("--separator and --decimal take one character, got %q", text)
		} else if len(runes) == 1 {
			*setting = runes[0]
		}
	}
	return tabular.OpenTable(ctx, path, options)
}
