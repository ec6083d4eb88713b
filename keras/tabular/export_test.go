package tabular

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

func exportOf(t *testing.T, m *Model) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "1")
	expect.NoError(t, m.Export(t.Context(), dir))
	return dir
}

func loaded(t *testing.T, path string) *Model {
	t.Helper()
	m, err := Load(t.Context(), path)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, m.Close()) })
	return m
}

// threeOrders are a plain one, one with new and oddly spelled values, and one with none.
const threeOrders = `note,gift,placed,shop,city,amount/€
Please deliver whenever,yes,2024-03-02 09:30,s1,Zürich,12.5
VITE à côté,no,2024-03-04,new,Köln,7
,,,,,NA
`

func TestEveryWayOfAskingGivesTheSameAnswers(t *testing.T) {
	t.Setenv("SOURCE_DATE_EPOCH", "0") // so that Python's answer is cached
	m, _ := trained(t, orders(400, 1), TrainOptions{Label: "late", Epochs: 3})
	want, file, export := answersTo(t, m, threeOrders), filepath.Join(t.TempDir(), "m.keras"), exportOf(t, m)
	expect.NoError(t, m.Save(t.Context(), file))
	reference.Near(t, "file", answersTo(t, loaded(t, file), threeOrders), want, 1e-6)
	reference.Near(t, "export", answersTo(t, loaded(t, export), threeOrders), want, 1e-5)
	classes := tf.FromSlice(m.Schema().Labels[0].Classes).Gather(want.ArgMax(1), 0)

	t.Run("Python", func(t *testing.T) {
		nan := float32(0)
		amounts := tf.FromSlice([]float32{12.5, 7, nan / nan})
		texts := func(cells ...string) *tf.Tensor { return tf.FromSlice(cells) }
		cells := tf.Named{
			"note": texts("Please deliver whenever", "VITE a\u0300 co\u0302te\u0301", ""), "gift": texts("TRUE", "0", ""),
			"shop": texts("s1", "other", ""), "city": texts("Zu\u0308rich", "KÖLN", ""),
		}
		inputs := tf.Named{
			"amount_€": amounts.ExpandDims(1),
			"placed":   tf.FromSlice([]float32{2024, 3, 2, 9.5, 2024, 3, 4, 0, nan / nan, nan / nan, nan / nan, nan / nan}, 3, 4),
		}
		for name, x := range cells {
			inputs[name] = x.ExpandDims(1)
		}
		cells["amount__"], cells["placed"] = amounts, texts("02/03/2024 09:30", " 4 March 2024", "n/a")
		var got tf.Named
		reference.Call(t, "testdata/models.py", "answer", map[string]any{"file": file, "inputs": inputs, "export": export, "cells": cells}, &got)
		reference.Near(t, "Keras", got["keras"], want, 1e-5)
		reference.Near(t, "probabilities", got["probabilities"], want, 1e-5)
		reference.Near(t, "prediction", got["prediction"], classes, 0)
	})

	t.Run("structs", func(t *testing.T) {
		type order struct {
			Amount           *float64 `tf:"amount/€"`
			Gift             *bool
			Placed           time.Time
			Note, Shop, City string
		}
		predictor, err := typed.NewPredictor[order, struct{ Probabilities [2]float32 }](m.Signature())
		expect.NoError(t, err)
		got, err := predictor.PredictAll(t.Context(), []order{
			{new(12.5), new(true), time.Date(2024, 3, 2, 9, 30, 0, 0, time.FixedZone("", 3600)), "Please deliver whenever", "s1", "Zürich"}, {},
		})
		expect.NoError(t, err)
		reference.Near(t, "structs", tf.FromSlice(append(got[0].Probabilities[:], got[1].Probabilities[:]...), 2, 2), want.Gather([]int32{0, 2}, 0), 1e-5)
	})

	t.Run("REST", func(t *testing.T) {
		handler := serving.NewHandler(servingtest.NewManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: filepath.Dir(export)}))
		post := func(body string) (int, string) {
			response := httptest.NewRecorder()
			handler.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/v1/models/m:predict", strings.NewReader(body)))
			return response.Code, response.Body.String()
		}
		_, text := post(`{"instances": [
			{"id": 7, "late": "tard", "note": "Please deliver whenever", "gift": true, "placed": "2024-03-02T09:30:00Z", "shop": "s1", "city": "Zürich", "amount/€": 12.5},
			{"note": "VITE à côté", "gift": 0, "placed": "Mar 4, 2024", "shop": 17, "city": " Köln", "amount/€": "7"},
			{"note": null, "amount/€": null, "city": "NULL"}]}`)
		var answer struct {
			Predictions []struct {
				Prediction    string
				Probabilities []float32
			}
		}
		if err := json.Unmarshal([]byte(text), &answer); err != nil || len(answer.Predictions) != 3 {
			t.Fatal(text)
		}
		for i, p := range answer.Predictions {
			reference.Near(t, "probabilities", tf.FromSlice(p.Probabilities), want.Slice(tf.At(i)), 1e-5)
			reference.Near(t, "prediction", tf.Scalar(p.Prediction), classes.Slice(tf.At(i)), 0)
		}
		for body, want := range map[string]string{
			`{"inputs": {"amount/€": [1, null]}}`:      `"probabilities":[[`,
			`{"instances": [{}]}`:                      `"prediction":`,
			`{"instances": [{"cty": "Köln"}]}`:         `unknown input \"cty\"`,
			`{"inputs": {"cty": ["Köln"]}}`:            `unknown input \"cty\"`,
			`{"instances": [{"amount/€": "much"}]}`:    "fits float32",
			`{"instances": [{"placed": "next week"}]}`: "want a date like 2024-03-31",
		} {
			if status, text := post(body); !strings.Contains(text, want) || (status == http.StatusOK) != strings.HasPrefix(want, `"`) || status >= 500 {
				t.Errorf("%s: got %d %s, want %s", body, status, text, want)
			}
		}
	})
}
