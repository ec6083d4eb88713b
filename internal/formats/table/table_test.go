package table

import "testing"

func TestIntAndBool(t *testing.T) {
	row := func(cell string) Row {
		return NewColumns(Origin{}, []string{"x"}, []Notation{{mark: '.'}}).Row(2, []string{cell})
	}
	for cell, want := range map[string]int64{"-3": -3, "3.0": 3, "1,000": 1000, "9007199254740993": 1<<53 + 1} {
		if got, err := row(cell).Int(0); got != want || err != nil {
			t.Errorf("%q: got %d, %v", cell, got, err)
		}
	}
	for _, cell := range []string{"3.5", "1.2E+15", "1.0e0", "9223372036854775808", "nan", ""} {
		if got, err := row(cell).Int(0); err == nil {
			t.Errorf("%q: got %d", cell, got)
		}
	}
	for cell, want := range map[string]bool{"TRUE": true, "no": false, "1": true} {
		if got, err := row(cell).Bool(0); got != want || err != nil {
			t.Errorf("%q: got %v, %v", cell, got, err)
		}
	}
	if _, err := row("2").Bool(0); err == nil {
		t.Error("2 was read as a bool")
	}
}
