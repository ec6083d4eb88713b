package table

import (
	"context"
	"iter"
)

// A Source is a table whose rows can be read any number of times.
type Source interface {
	Header() []string
	Column(name string) (int, error)
	Rows(ctx context.Context) iter.Seq2[Row, error]
}

// NewDataset makes a *data.Dataset of a source, given a []data.Column. Package data sets it:
// it must not import the readers of the heavy formats, nor show rows in its API.
var NewDataset func(path string, source Source, columns any) any
