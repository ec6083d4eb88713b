package config_test

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/keras/internal/config"
)

type part interface{ isPart() }

type word string

type Gain struct {
	Factor float64 `keras:"factor,default=2"`
	Next   part    `keras:"next,omitzero"`
}

type mine struct {
	N int `keras:"n"`
}

func (word) isPart() {}
func (Gain) isPart() {}
func (mine) isPart() {}

var parts = config.NewRegistry("part", "keras.parts",
	config.Class[part]{Name: "relu", Value: word("relu"), Function: true},
	config.Class[part]{Value: Gain{}, Aliases: []string{"amp"}},
)

type common struct {
	Name string `keras:"name,null"`
}

type sample struct {
	common
	Units   int      `keras:"units,required,min=1,alias=output_dim"`
	NoBias  bool     `keras:"use_bias,not"`
	Rate    *float64 `keras:"rate,default=0.5"`
	Epsilon float64  `keras:"epsilon,default=1e-3"`
	Size    []int    `keras:"size,default=[2,2],scalar"`
	Shape   []int    `keras:"shape,shape,tuple"`
	Mode    string   `keras:"mode,default=valid,oneof=valid|same"`
	Part    part     `keras:"part,default=relu"`
	_       struct{} `keras:"data_format,only=channels_last|null"`
	_       struct{} `keras:"unroll|implementation,ignore"`
}

func decode(text string) (sample, error) {
	value, err := config.Parse([]byte(text))
	if err != nil {
		return sample{}, err
	}
	return config.DecodeValue[sample](value)
}

func TestDefaultsAreWrittenOut(t *testing.T) {
	dict, err := config.Encode(&sample{Units: 3, Shape: []int{-1, 4}})
	if err != nil {
		t.Fatal(err)
	}
	want := `{"data_format":"channels_last","epsilon":0.001,"mode":"valid","name":null,"part":"relu","rate":0.5,` +
		`"shape":{"class_name":"__tuple__","config":{"value":[null,4]}},"size":[2,2],"units":3,"use_bias":true}`
	if got, _ := json.Marshal(dict); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRoundTrip(t *testing.T) {
	if err := parts.Register("pkg>Mine", mine{}); err != nil {
		t.Fatal(err)
	}
	want := sample{common: common{"a\"NaN"}, Units: 3, NoBias: true, Rate: new(0.0), Epsilon: math.Inf(1),
		Size: []int{7}, Shape: []int{-1, 2}, Mode: "same", Part: Gain{Factor: 3, Next: mine{N: 1}}}
	dict, err := config.Encode(want)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(dict)
	if got, err := decode(string(text)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v from %s", got, err, text)
	}
}

func TestOtherSpellings(t *testing.T) {
	got, err := decode(`{"output_dim":2.0,"unroll":true,"data_format":null,"epsilon":-Infinity,"part":"AMP",
		"size":{"class_name":"__tuple__","items":[1,3]}}`)
	want := sample{Units: 2, Epsilon: math.Inf(-1), Part: Gain{}, Size: []int{1, 3}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNothingIsDroppedSilently(t *testing.T) {
	for text, want := range map[string]string{
		`{"lora":1}`:                       `unknown setting "lora"`,
		`{"data_format":"channels_first"}`: `"data_format": "channels_first" is not supported`,
		`{"epsilon":0}`:                    `"epsilon": 0 is not supported`,
		`{"units":1.5}`:                    `"units": expected a whole number`,
		`{"units":-1}`:                     `at least 1`,
		`{"mode":"full"}`:                  `["valid","same"]`,
		`{"part":"gelu"}`:                  `unknown part "gelu"`,
		`{"part":{"class_name":"Gain","registered_name":"x>Gain"}}`: `unknown part "x>Gain"`,
		strings.Repeat("[", 1000):                                   `deeper than`,
	} {
		if _, err := decode(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", text, err, want)
		}
	}
	loop := &Gain{}
	loop.Next = loop
	if _, err := parts.Encode(loop); err == nil {
		t.Error("a cycle was encoded")
	}
}

func TestResolve(t *testing.T) {
	original := &sample{Units: 1}
	got, err := config.Resolve(original)
	if err != nil || *got.Rate != 0.5 || got.Part != word("relu") || original.Rate != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, bad := range []sample{{}, {Units: -2}, {Units: 1, Mode: "full"}} {
		if _, err := config.Resolve(bad); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

func TestAUsersClassReplacesOneThatYields(t *testing.T) {
	type builtIn struct{}
	type own struct{}
	type yielding interface{ any }
	r := config.NewRegistry("thing", "things", config.Class[yielding]{Value: builtIn{}, Name: "Scale", Yields: true})
	if err := r.Register("Scale", own{}); err != nil {
		t.Fatal(err)
	}
	if got, err := r.Decode("Scale"); got != (own{}) {
		t.Errorf("got %T and %v, want the user's class", got, err)
	}
}
