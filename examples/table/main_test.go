package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

func TestTheExportNamesClassesFromRawFeatures(t *testing.T) {
	species := []string{"Gentoo", "Adelie", "Chinstrap"}
	centres := []float32{47, 5000, 38, 3700, 49, 3700}
	table := "id,species,bill,mass\n"
	for i := range 150 {
		class, spread := i/50, float32(i%7-3)
		table += fmt.Sprintf("%d,%s,%g,%g\n", i, species[class], centres[2*class]+spread/2, centres[2*class+1]+50*spread)
	}
	csv, dir := filepath.Join(t.TempDir(), "penguins.csv"), filepath.Join(t.TempDir(), "1")
	if err := os.WriteFile(csv, []byte(table), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := run(t.Context(), csv, dir, "species", []string{"bill", "mass"}); err != nil {
		t.Fatal(err)
	}
	model, err := saving.Load(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer model.Close()
	outputs, err := model.Predict(t.Context(), tf.Named{"input": tf.FromSlice(centres, 3, 2)})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := tf.Values[string](outputs["output"]); err != nil || !slices.Equal(got, species) {
		t.Errorf("got %q, %v, want %q", got, err, species)
	}
}
