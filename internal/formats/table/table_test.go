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

func TestQuantity(t *testing.T) {
	type quantity struct {
		value float64
		unit  string
	}
	read := func(cell string) (q quantity, err error) {
		q.value, q.unit, err = NewColumns(Origin{}, []string{"x"}, FindNotations([][]string{{cell}}, 1, ',', 0)).Row(2, []string{cell}).Quantity(0)
		return q, err
	}
	for cell, want := range map[string]quantity{
		"12": {12, ""}, "1e3": {1000, ""}, "$1,200.50": {1200.5, "$"}, "-$5": {-5, "$"}, "$-5": {-5, "$"}, "($5.25)": {-5.25, "$"}, "$(5)": {-5, "$"},
		"1.200,50\u00a0€": {1200.5, "€"}, "USD 3": {3, "USD"}, "R$ 3": {3, "R$"}, "18.9%": {18.9, "%"}, "-4 °C": {-4, "°C"}, "80km/h": {80, "km/h"},
	} {
		if got, err := read(cell); got != want || err != nil {
			t.Errorf("%q: got %v, %v", cell, got, err)
		}
	}
	for _, cell := range []string{"about 5", "A12", "$5 kg", "5 apples", "1-5 kg", "$", "2024-01-31", "--5", "(-5)"} {
		if got, err := read(cell); err == nil {
			t.Errorf("%q: got %v", cell, got)
		}
	}
}
