package tensorjson

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// inputsOf makes up a signature from its name, a list of dtypes.
func inputsOf(signature string) ([]tf.Spec, error) {
	switch signature {
	case "":
		signature = "float32"
	case "none":
		return nil, nil
	}
	var specs []tf.Spec
	for i, name := range strings.Split(signature, ",") {
		dtype, err := tf.ParseDType(name)
		if err != nil {
			return nil, err
		}
		specs = append(specs, tf.Spec{Name: "x" + strconv.Itoa(i), DType: dtype})
	}
	return specs, nil
}

func outputsText(outputs tf.Named, format Format) ([]byte, error) {
	var text bytes.Buffer
	w := bufio.NewWriter(&text)
	err := errors.Join(WriteOutputs(w, outputs, format, Bare), w.Flush())
	return text.Bytes(), err
}

func TestLongStringsAreWrittenWhole(t *testing.T) {
	long := "a" + strings.Repeat("é\"€", 5000)
	text, err := outputsText(tf.Named{"text": tf.Scalar(long), "raw_bytes": tf.Scalar(long)}, Keyed)
	var answer struct {
		Outputs struct {
			Text string
			Raw  struct{ B64 []byte } `json:"raw_bytes"`
		}
	}
	if err := errors.Join(err, json.Unmarshal(text, &answer)); err != nil || answer.Outputs.Text != long || string(answer.Outputs.Raw.B64) != long {
		t.Errorf("got %.100s…, %v", text, err)
	}
}

// echo answers a request with its inputs.
func echo(body string) (string, error) {
	request, err := ParsePredict([]byte(body), inputsOf, Options{TensorBytes: 1000})
	if err != nil {
		return "", err
	}
	defer host.Close(request.Inputs)
	answer, err := outputsText(request.Inputs, request.Format)
	return string(answer), err
}

var accepted = map[string]string{
	`{"instances": [1, 2.5, -0.0, 1e-7, 3E+10]}`:          `{"predictions":[1.0,2.5,-0.0,1e-07,3e+10]}`,
	`{"instances": [{"x0": [1]}, {"x0": [2]}], "y": {}}`:  `{"predictions":[[1.0],[2.0]]}`,
	`{"inputs": [[NaN, Infinity], [-Infinity, 0.1]]}`:     `{"outputs":[[NaN,Infinity],[-Infinity,0.1]]}`,
	`{"inputs": {"x0": 3, "other": [null]}}`:              `{"outputs":3.0}`,
	`{"inputs": [1, null, 2, "NaN", 3]}`:                  `{"outputs":[1.0,NaN,2.0,NaN,3.0]}`,
	`{"instances": [null, "Infinity", "-Infinity"]}`:      `{"predictions":[NaN,Infinity,-Infinity]}`,
	`{"signature_name":"bfloat16","inputs":[null]}`:       `{"outputs":[NaN]}`,
	`{"signature_name":"string","inputs":["NaN"]}`:        `{"outputs":["NaN"]}`,
	`{"inputs": [[], []]}`:                                `{"outputs":[[],[]]}`,
	`{"inputs": {}, "signature_name": "none"}`:            `{"outputs":{}}`,
	`{"inputs": [], "signature_name": "none"}`:            `{"outputs":{}}`,
	`{"inputs": 1, "signature\u005fname": "int8"}`:        `{"outputs":1}`,
	`{"signature_name":"float16","inputs":[0.5,65504]}`:   `{"outputs":[0.5,65504.0]}`,
	`{"signature_name":"int8","inputs":[-128,127]}`:       `{"outputs":[-128,127]}`,
	`{"signature_name":"string","inputs":{"b64":"/w=="}}`: `{"outputs":{"b64":"/w=="}}`,

	`{"signature_name":"int64","inputs":[9007199254740993,-9223372036854775808]}`:          `{"outputs":[9007199254740993,-9223372036854775808]}`,
	`{"signature_name":"uint64","inputs":18446744073709551615}`:                            `{"outputs":18446744073709551615}`,
	`{"signature_name":"string","instances":[{"b64":"YQ"},"\u00e9\"\u0000",""]}`:           `{"predictions":["a","é\"\u0000",""]}`,
	`{"instances":[{"x1":true,"x0":1},{"x0":2,"x1":false}],"signature_name":"int32,bool"}`: `{"predictions":[{"x0":1,"x1":true},{"x0":2,"x1":false}]}`,
}

func TestRequestsComeBack(t *testing.T) {
	for body, want := range accepted {
		if got, err := echo(body); got != want {
			t.Errorf("%s gives %s, %v; want %s", body, got, err, want)
		}
	}
}

var refused = map[string]string{
	``:                                    "ends after 0 bytes",
	`[1]`:                                 "expected an object",
	`{}`:                                  "neither",
	`{"inputs": 1} x`:                     "nothing more",
	`{"inputs": [1,]}`:                    "fits float32",
	`{"inputs": [01]}`:                    "fits float32",
	`{"inputs": [1,01,1]}`:                "fits float32",
	`{"inputs": [1,1.,1]}`:                "fits float32",
	`{"inputs": [1,.1,1]}`:                "fits float32",
	`{"inputs": [1,-,1]}`:                 "fits float32",
	`{"inputs": [1,1,]}`:                  "fits float32",
	`{"inputs": [1,1, `:                   "fits float32",
	`{"inputs": [[1,2,3], [1, 2, 3, 4]]}`: "has 4 items, but those before it have 3",
	`{"inputs": [1e39]}`:                  "fits float32",
	`{"inputs": ["1"]}`:                   `input "x0": expected a value that fits float32 at byte 12`,
	`{"inputs": ["nan"]}`:                 "fits float32",
	`{"inputs": null}`:                    "cannot be a whole tensor",
	`{"inputs": {"x0": null}}`:            "cannot be a whole tensor",
	`{"instances": [[1], null]}`:          "expected a list",
	`{"inputs": [[1], [2, 3]]}`:           "has 2 items, but those before it have 1",
	`{"inputs": [[1], 2]}`:                "expected a list",
	`{"inputs": [1, [2]]}`:                "a single value",
	`{"inputs": [[], [[]]]}`:              "a single value",
	`{"inputs": {"y": 1}}`:                `lacks the input "x0"`,
	`{"inputs": {"x0": 1, "x0": 2}}`:      "twice",
	`{"inputs": 1, "instances": [1]}`:     "once",
	`{"instances": []}`:                   "empty",
	`{"instances": 1}`:                    "expected a list",
	`{"instances": [[1], [1, 2]]}`:        "has 2 items",
	`{"instances": [{"x0": 1}, 2]}`:       "expected an object",
	`{"instances": [{"y": 1}]}`:           `unknown input "y"; the signature has ["x0"]`,
	`{"signature_name": 1, "inputs":1}`:   "expected a string",

	`{"signature_name":"int8","inputs":[null]}`:                 "fits int8",
	`{"signature_name":"string","inputs":[null]}`:               "a string",
	`{"signature_name":"int8","inputs":128}`:                    "fits int8",
	`{"signature_name":"uint8","inputs":-1}`:                    "fits uint8",
	`{"signature_name":"int32","inputs":1.0}`:                   "fits int32",
	`{"signature_name":"int64","inputs":9223372036854775808}`:   "fits int64",
	`{"signature_name":"uint64","inputs":18446744073709551616}`: "fits uint64",
	`{"signature_name":"float16","inputs":1e6}`:                 "fits float16",
	`{"signature_name":"bfloat16","inputs":3.4e38}`:             "fits bfloat16",
	`{"signature_name":"string","inputs":[{"b64":"*"}]}`:        "base64",
	`{"signature_name":"bool,bool","inputs":[true]}`:            `["x0", "x1"]`,

	`{"inputs":` + strings.Repeat("[", 1e5):           "limit of 64 levels",
	`{"other":` + strings.Repeat(`{"a":`, 1e5):        "limit of 64 levels",
	`{"inputs":[` + strings.Repeat("0,", 300) + `0]}`: "limit of 1000 bytes",
}

func TestBadRequestsAreRefused(t *testing.T) {
	for body, want := range refused {
		if _, err := echo(body); !errors.Is(err, tf.InvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gives %v, want %q in it", body, err, want)
		}
	}
}

func TestOutputRules(t *testing.T) {
	got, err := outputsText(tf.Named{"png_bytes": tf.FromSlice([]string{"a"})}, Keyed)
	if want := `{"outputs":{"png_bytes":[{"b64":"YQ=="}]}}`; string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	for _, other := range []*tf.Tensor{tf.Scalar(true), tf.FromSlice([]bool{true, true})} {
		if _, err := outputsText(tf.Named{"a": tf.FromSlice([]bool{true}), "b": other}, Row); !errors.Is(err, tf.InvalidArgument) {
			t.Errorf("rows of shapes [1] and %v give %v", other.Shape(), err)
		}
	}
}

func TestAnswersCanBeValidJSON(t *testing.T) {
	y := tf.FromSlice([]float64{math.NaN(), math.Inf(1), math.Inf(-1), 1})
	for form, want := range map[NonFinite]string{AsNull: `null,null,null`, AsString: `"NaN","Infinity","-Infinity"`} {
		var text bytes.Buffer
		w := bufio.NewWriter(&text)
		if err := errors.Join(WriteOutputs(w, tf.Named{"y": y}, Columnar, form), w.Flush()); err != nil || text.String() != `{"outputs":[`+want+`,1.0]}` {
			t.Errorf("%s gives %s, %v", form, &text, err)
		}
	}
	got, err := ParseExamples([]byte(`{"examples": [{"f": [null, 2, "NaN"]}]}`), Options{})
	if err != nil || fmt.Sprint(got.Examples[0].Features.Feature["f"].GetFloatList().GetValue()) != "[NaN 2 NaN]" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestEmptyListTakesTheSignaturesAxes(t *testing.T) {
	request, err := ParsePredict([]byte(`{"inputs": []}`), func(string) ([]tf.Spec, error) {
		return []tf.Spec{{Name: "x", DType: tf.Int64, Shape: tf.Shape{tf.Unknown, 2}}}, nil
	}, Options{})
	if err != nil || !request.Inputs["x"].Shape().Equal(tf.Shape{0, 2}) {
		t.Errorf("got %v, %v", request, err)
	}
}

func checkFloat(t *testing.T, text string) {
	t.Helper()
	for _, bits := range []int{32, 64} {
		want, err := strconv.ParseFloat(text, bits)
		got, ok := (&scanner{text: []byte(text)}).float(bits)
		if bits == 32 {
			got = float64(float32(got))
		}
		if ok != (err == nil) || ok && math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%s as float%d is %v, %v; want %v, %v", text, bits, got, ok, want, err)
		}
	}
	want, _ := strconv.ParseFloat(text, 32)
	if got, n := (&scanner{text: []byte(text + ",")}).appendDecimals(nil); n > 0 && binary.LittleEndian.Uint32(got) != math.Float32bits(float32(want)) {
		t.Fatalf("%s in a list has the bytes %x; want %v", text, got, want)
	}
}

func TestFloatsRoundAsStrconvDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		low := float32(r.NormFloat64() * math.Pow(10, float64(r.IntN(60)-30)))
		tie := (float64(low) + float64(math.Nextafter32(low, 0))) / 2
		checkFloat(t, strconv.FormatFloat(tie, 'e', 13+r.IntN(8), 64))
		checkFloat(t, strconv.FormatFloat(tie, 'f', r.IntN(20), 64))
		checkFloat(t, strconv.FormatFloat(float64(low), 'f', r.IntN(30), 64))
		checkFloat(t, string(Bare.AppendFloat(nil, float64(low), 32)))
	}
}

func TestEveryBitComesBack(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, dtype := range []tf.DType{tf.Float16, tf.BFloat16, tf.Float32, tf.Float64, tf.Int16, tf.Int64, tf.Uint32, tf.Uint64} {
		want := host.Tensor{DType: dtype, Shape: tf.Shape{2000}, Data: make([]byte, 2000*dtype.Size())}
		for i := range want.Data {
			want.Data[i] = byte(r.Uint32())
		}
		text, err := outputsText(tf.Named{"x0": want.Native()}, Columnar)
		if err != nil {
			t.Fatal(err)
		}
		body := bytes.Replace(text, []byte(`"outputs"`), fmt.Appendf(nil, `"signature_name":"%v","inputs"`, dtype), 1)
		request, err := ParsePredict(body, inputsOf, Options{})
		if err != nil {
			t.Fatal(err)
		}
		got, _ := host.Read(request.Inputs["x0"])
		for i := range 2000 {
			bothNaN := dtype.IsFloat() && math.IsNaN(got.Float(i)) && math.IsNaN(want.Float(i))
			if got.Bits(i) != want.Bits(i) && !bothNaN {
				t.Fatalf("%v %#x comes back as %#x", dtype, want.Bits(i), got.Bits(i))
			}
		}
	}
}

func TestExamples(t *testing.T) {
	got, err := ParseExamples([]byte(`{"context": {"c": "a"}, "signature_name": "s",
		"examples": [{"f": [1.5, 2], "i": [3, true], "b": {"b64": "/w=="}, "e": []}]}`), Options{})
	if err != nil {
		t.Fatal(err)
	}
	var want tfpb.Example
	if err := prototext.Unmarshal([]byte(`features {
		feature { key: "f" value { float_list { value: [1.5, 2] } } }
		feature { key: "i" value { int64_list { value: [3, 1] } } }
		feature { key: "b" value { bytes_list { value: "\xff" } } }
		feature { key: "e" value {} } }`), &want); err != nil {
		t.Fatal(err)
	}
	if got.Signature != "s" || got.Context.Features.Feature["c"] == nil || !proto.Equal(got.Examples[0], &want) {
		t.Errorf("got %v", got)
	}
	for _, examples := range []string{`[]`, `[1]`, `[{"x": [1, 2.5]}]`, `[{"x": [[1]]}]`, `[{"x": [1, null]}]`, `[{"x": ["a", 1]}]`} {
		if _, err := ParseExamples([]byte(`{"examples":`+examples+`}`), Options{}); !errors.Is(err, tf.InvalidArgument) {
			t.Errorf("%s gives %v", examples, err)
		}
	}
}

// FuzzParse checks that nothing panics, and that what is accepted and answered is JSON.
func FuzzParse(f *testing.F) {
	for _, cases := range []map[string]string{accepted, refused} {
		for body := range cases {
			f.Add(body[:min(len(body), 200)])
		}
	}
	f.Add(`{"context": {"c": "a"}, "examples": [{"f": [1.5, 2], "i": true}]}`)
	standard := strings.NewReplacer("Infinity", "1", "Inf", "1", "NaN", "1")
	f.Fuzz(func(t *testing.T, body string) {
		answer, predictErr := echo(body)
		_, _ = ParseAnswer([]byte(strings.Replace(body, "inputs", "outputs", 1)), []tf.Spec{{Name: "x0", DType: tf.Float32}})
		_, examplesErr := ParseExamples([]byte(body), Options{TensorBytes: 1000})
		if (predictErr == nil || examplesErr == nil) && !json.Valid([]byte(standard.Replace(body))) {
			t.Errorf("%q is accepted", body)
		}
		if predictErr == nil && !json.Valid([]byte(standard.Replace(answer))) {
			t.Errorf("%q gives %q", body, answer)
		}
	})
}
