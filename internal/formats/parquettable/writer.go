package parquettable

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tfgopher/tfgopher/internal/formats/table"
)

// groupBytes is about how much text makes a group of rows, which is held in memory until it is full.
const groupBytes = 16 << 20

type writer struct {
	file   *parquet.GenericWriter[any]
	fields []table.Field
	rows   []parquet.Row
	held   int
}

// NewWriter writes a table whose fields have different names. An empty cell is null.
func NewWriter(w io.Writer, fields []table.Field) table.Writer {
	root, position := orderedGroup{Group: parquet.Group{}}, map[string]int{}
	for i, f := range fields {
		root.Group[f.Name], position[f.Name] = parquet.Optional(nodeOf(f.Type)), i
	}
	root.fields = slices.SortedFunc(slices.Values(root.Group.Fields()), func(a, b parquet.Field) int { return position[a.Name()] - position[b.Name()] })
	file := parquet.NewGenericWriter[any](w, parquet.NewSchema("table", root), parquet.Compression(&parquet.Snappy))
	return &writer{file: file, fields: fields, rows: make([]parquet.Row, 1)}
}

// orderedGroup keeps the order of its fields, which a parquet.Group sorts by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func nodeOf(t table.Type) parquet.Node {
	switch t {
	case table.Integer:
		return parquet.Int(64)
	case table.Number:
		return parquet.Leaf(parquet.DoubleType)
	case table.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case table.Date:
		return parquet.Date()
	case table.LocalTime, table.UTCTime:
		return parquet.TimestampAdjusted(parquet.Microsecond, t == table.UTCTime)
	case table.Vector:
		return parquet.List(parquet.Leaf(parquet.FloatType))
	default:
		return parquet.String()
	}
}

func (w *writer) Write(cells []string) (err error) {
	row := w.rows[0][:0]
	for i, cell := range cells {
		if row, err = appendCell(row, i, w.fields[i].Type, cell); err != nil {
			return fmt.Errorf("column %.80q: %w", w.fields[i].Name, err)
		}
		w.held += len(cell) + 1
	}
	w.rows[0] = row
	if _, err := w.file.WriteRows(w.rows); err != nil || w.held < groupBytes {
		return err
	}
	w.held = 0
	return w.file.Flush()
}

func (w *writer) Close() error { return w.file.Close() }

func appendCell(row parquet.Row, column int, t table.Type, cell string) (parquet.Row, error) {
	if cell == "" {
		return append(row, parquet.NullValue().Level(0, 0, column)), nil
	}
	if t != table.Vector {
		v, err := valueOf(t, cell)
		return append(row, v.Level(0, 1, column)), err
	}
	var numbers []float32
	if err := json.Unmarshal([]byte(cell), &numbers); err != nil || len(numbers) == 0 {
		return append(row, parquet.NullValue().Level(0, 1, column)), err
	}
	for i, x := range numbers {
		row = append(row, parquet.FloatValue(x).Level(min(i, 1), 2, column))
	}
	return row, nil
}

func valueOf(t table.Type, cell string) (parquet.Value, error) {
	switch t {
	case table.Integer:
		n, err := strconv.ParseInt(cell, 10, 64)
		return parquet.Int64Value(n), err
	case table.Number:
		x, err := strconv.ParseFloat(cell, 64)
		return parquet.DoubleValue(x), err
	case table.Bool:
		b, err := strconv.ParseBool(cell)
		return parquet.BooleanValue(b), err
	case table.Date:
		day, err := time.Parse(time.DateOnly, cell)
		return parquet.Int32Value(int32(day.Unix() / secondsPerDay)), err
	case table.LocalTime:
		moment, err := time.Parse(table.LocalTimeLayout, cell)
		return parquet.Int64Value(moment.UnixMicro()), err
	case table.UTCTime:
		moment, err := time.Parse(time.RFC3339Nano, cell)
		return parquet.Int64Value(moment.UnixMicro()), err
	default:
		return parquet.ByteArrayValue([]byte(cell)), nil
	}
}
