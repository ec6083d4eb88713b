package main

import (
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/formats/csvtable"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

func TestWhichLabelsAreNames(t *testing.T) {
	for cell, want := range map[string]bool{"setosa": true, "Nan": true, "2nd": true, "<=50K": true, "1e3": false, "2": false, "-": false} {
		table, err := csvtable.NewReader("t.csv", strings.NewReader("x,y\n1,"+cell), csvtable.Options{})
		expect.NoError(t, err)
		row, err := table.Read()
		expect.NoError(t, err)
		if got := isClassName(row, 1); got != want {
			t.Errorf("%q: got %v, want %v", cell, got, want)
		}
	}
}
