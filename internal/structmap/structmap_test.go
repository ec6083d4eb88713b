package structmap_test

import (
	"database/sql"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/structmap"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

const (
	f16, bf16, f32, f64 = tfpb.DataType_DT_HALF, tfpb.DataType_DT_BFLOAT16, tfpb.DataType_DT_FLOAT, tfpb.DataType_DT_DOUBLE
	i8, i32, i64, u8    = tfpb.DataType_DT_INT8, tfpb.DataType_DT_INT32, tfpb.DataType_DT_INT64, tfpb.DataType_DT_UINT8
	str, truth, c64     = tfpb.DataType_DT_STRING, tfpb.DataType_DT_BOOL, tfpb.DataType_DT_COMPLEX64
)

func spec(name string, dtype tfpb.DataType, shape ...int) structmap.Spec {
	return structmap.Spec{Name: name, DType: dtype, Shape: append([]int{}, shape...)}
}

func show(t structmap.Tensor) string {
	var values any = t.Data
	switch t.DType {
	case str:
		return fmt.Sprintf("%v %q", t.Shape, t.Strings)
	case f32:
		values = make([]float32, len(t.Data)/4)
	case f64:
		values = make([]float64, len(t.Data)/8)
	case i32:
		values = make([]int32, len(t.Data)/4)
	case i64:
		values = make([]int64, len(t.Data)/8)
	}
	_, _ = binary.Decode(t.Data, binary.LittleEndian, values)
	return fmt.Sprint(t.Shape, " ", values)
}

// encode returns each tensor as text, or the error.
func encode[T any](rows []T, inputs ...structmap.Spec) string {
	e, err := structmap.NewEncoder[T](inputs, nil)
	if err != nil {
		return err.Error()
	}
	var shown []string
	var b structmap.Buffer
	for i := range inputs {
		if err := e.Encode(&b, i, rows); err != nil {
			return err.Error()
		}
		shown = append(shown, show(b.Tensor))
	}
	return strings.Join(shown, "; ")
}

func sole[T any](s structmap.Spec, rows ...T) string { return encode(rows, s) }

// convert encodes rows of one type, and decodes them as another.
func convert[Out, In any](s structmap.Spec, rows ...In) ([]Out, error) {
	e, err := structmap.NewEncoder[In]([]structmap.Spec{s}, nil)
	if err != nil {
		return nil, err
	}
	d, err := structmap.NewDecoder[Out]([]structmap.Spec{s})
	if err != nil {
		return nil, err
	}
	var b structmap.Buffer
	if err := e.Encode(&b, 0, rows); err != nil {
		return nil, err
	}
	out := make([]Out, len(rows))
	return out, d.Decode(&structmap.Reader{}, 0, b.Tensor, out)
}

func roundTrip[T any](t *testing.T, s structmap.Spec, rows ...T) {
	t.Helper()
	if got, err := convert[T](s, rows...); err != nil || !reflect.DeepEqual(got, rows) {
		t.Errorf("through %v, %v became %v, %v", s, rows, got, err)
	}
}

type Address struct{ City string }

type audit struct{ Author string }

type Customer struct {
	*Address
	audit
	Age    *int    `tf:"age"`
	Hours  float64 `json:"hours-per-week,omitempty"`
	Secret string  `tf:"-"`
	Notes  map[string]string
	Label  bool `tf:"target"`
}

type Flower struct {
	Length float32    `tf:"size"`
	Width  *float64   `tf:"size"`
	Petals [2]int     `tf:"size"`
	Region complex128 `tf:"region,optional"`
}

type endless []endless

var day = time.Date(2026, 3, 1, 12, 30, 0, 0, time.UTC)

func TestValuesAreEncoded(t *testing.T) {
	column := func(dtype tfpb.DataType) structmap.Spec { return spec("x", dtype, -1) }
	for _, c := range [][2]string{
		{
			encode([]*Customer{{Address: &Address{"Oslo"}, audit: audit{"me"}, Age: new(30), Hours: 7.5}, {}},
				spec("age", f32, -1, 1), spec("city", str, -1), spec("hours_per_week", f32, -1), spec("author", str, -1)),
			`[2 1] [30 NaN]; [2] ["Oslo" ""]; [2] [7.5 0]; [2] ["me" ""]`,
		},
		{sole(spec("input", f32, -1, 4), Flower{Length: 1, Petals: [2]int{3, 4}}), "[1 4] [1 NaN 3 4]"},
		{sole(column(f32), true, false), "[2] [1 0]"},
		{sole(column(str), true, false), `[2] ["true" "false"]`},
		{sole(column(str), -7, 90210), `[2] ["-7" "90210"]`},
		{sole(column(str), []byte("ab")), `[1] ["ab"]`},
		{sole(column(str), day, time.Time{}), `[2] ["2026-03-01T12:30:00Z" ""]`},
		{sole(spec("x", f32, -1, 4), &day, nil), "[2 4] [2026 3 1 12.5 NaN NaN NaN NaN]"},
		{sole(column(i64), day), "[1] [1772368200]"},
		{sole(column(f64), &day, nil), "[2] [1.7723682e+09 NaN]"},
		{sole(column(str), netip.MustParseAddr("192.0.2.1")), `[1] ["192.0.2.1"]`},
		{sole(column(f32), sql.NullInt64{Int64: 3, Valid: true}, sql.NullInt64{Int64: 3}), "[2] [3 NaN]"},
		{sole(spec("x", f32, -1, 2), &[2]float32{1, 2}, nil), "[2 2] [1 2 NaN NaN]"},
		{sole(spec("x", i32, -1, 2, -1, 1), [2][]int{{1, 2, 3}, {4, 5, 6}}), "[1 2 3 1] [1 2 3 4 5 6]"},
		{sole(spec("x", u8, -1, 2, 2), []byte{1, 2, 3, 4}), "[1 2 2] [1 2 3 4]"},
		{sole(spec("x", f32, -1, 4), [2][2]float32{{1, 2}, {3, 4}}), "[1 4] [1 2 3 4]"},
		{sole(spec("x", f32, -1), []float32{1, 2, 3}), "[3] [1 2 3]"},
		{sole(spec("x", f32, 1, 2), [2]float32{1, 2}), "[1 2] [1 2]"},
		{sole(spec("x", f32), 2), "[] [2]"},
		{sole(structmap.Spec{DType: f32}, [1]int{1}, [1]int{2}), "[2 1] [1 2]"},
	} {
		if c[0] != c[1] {
			t.Errorf("got  %s\nwant %s", c[0], c[1])
		}
	}
}

func TestValuesComeBackAsTheyWent(t *testing.T) {
	for _, dtype := range []tfpb.DataType{f16, bf16, f32, f64} {
		roundTrip(t, spec("x", dtype, -1), new(1.5), nil, new(-256.0))
		roundTrip(t, spec("x", dtype, -1, -1, 2), [][2]float32{{1, 2}, {3, 4}}, [][2]float32{{5, 6}, {7, 8}})
	}
	roundTrip(t, spec("x", i8, -1), -128, 127)
	roundTrip(t, spec("x", i64, -1), int64(math.MinInt64), math.MaxInt64)
	roundTrip(t, spec("x", i64, -1), day)
	roundTrip(t, spec("x", f64, -1), day.Add(time.Millisecond), time.Time{})
	roundTrip(t, spec("x", truth, -1, 1), true, false)
	roundTrip(t, spec("x", c64, -1), 1+2i)
	roundTrip(t, spec("x", str, -1), day, time.Time{})
	roundTrip(t, spec("x", str, -1), sql.NullString{String: "a", Valid: true}, sql.NullString{})
	roundTrip(t, spec("x", str, -1, -1, -1), [][]string{{"a", "b"}, {"c", "d"}}, [][]string{{"e", "f"}, {"g", "h"}})
	roundTrip(t, spec("x", str, -1, -1), []string{}, []string{})
	roundTrip(t, spec("x", str, -1), netip.MustParseAddr("192.0.2.1"))
	roundTrip(t, spec("city", str, -1), &struct{ *Address }{&Address{"Oslo"}})
	roundTrip(t, spec("x", str, -1), struct {
		X float32 `tf:"x,string"`
	}{0.1})

	if got, err := convert[bool](spec("x", str, -1), "Yes", "0"); err != nil || !got[0] || got[1] {
		t.Errorf("the classes Yes and 0 are %v, %v", got, err)
	}
	lists, _ := convert[[]float32](spec("x", f32, -1, 1), 1, 2)
	if _ = append(lists[0], 9); lists[1][0] != 2 {
		t.Error("appending to one answer changed the next")
	}
}

func TestMistakesNameTheirFields(t *testing.T) {
	decodeErr := func(_ any, err error) string { return fmt.Sprint(err) }
	x := spec("x", f32, -1)
	for _, c := range [][]string{
		{encode([]Customer{}, spec("age", f32, -1), spec("plan", str, -1), spec("city", f32, -1)), `no field for input "plan", string[?]`, "Customer.City, of type string, does not suit"},
		{encode([]Customer{}, spec("city", str, -1), spec("author", str, -1)), `Customer.Age is tagged "age", but the inputs are ["city" "author"]`},
		{encode([]Customer{}, spec("age", f32, -1), spec("secret", str, -1)), `no field for input "secret"`},
		{encode([]Customer{}, spec("age", f32, -1), spec("notes", str, -1)), "Customer.Notes, of type map[string]string"},
		{encode([]Customer{}, spec("age", f32, -1, 3)), "Customer.Age", "one value", "float32[?, 3]"},
		{encode([]Customer{{Age: new(1)}, {}}, spec("age", i32, -1)), "row 1: field Customer.Age: the value is missing"},
		{encode([]*Customer{nil}, spec("age", f32, -1)), "the row is nil"},
		{encode([]Flower{}, spec("size", f32, -1, 5)), "from field Flower.Length to field Flower.Petals has the shape [4]"},
		{encode([]struct{ AB, Ab int }{}, spec("ab", f32, -1), x), `both "AB" and "Ab"`},
		{encode([]struct{ AB int }{}, spec("ab", f32, -1), spec("a_b", f32, -1)), `could mean both "ab" and "a_b"`},
		{sole[struct {
			X int `tf:"x,omitempty"`
		}](x), `the option "omitempty"`},
		{sole[endless](x), "contains itself"},
		{sole[float32](spec("x", i32, -1)), "does not suit"},
		{sole[float32](spec("x", str, -1)), "the option string"},
		{sole[time.Time](x), "seconds since 1970"},
		{sole(spec("x", i8, -1), 128), "128 does not fit in a tensor of int8"},
		{sole(spec("x", u8, -1), -1), "-1 does not fit"},
		{sole(spec("x", i64, -1), uint64(math.MaxUint64)), "does not fit"},
		{sole(spec("x", f32, -1, -1), []int{1}, []int{1, 2}), "row 1", "length 2 after one of length 1"},
		{sole(spec("x", f32, -1, 3), []int{1, 2}), "the shape [2]", "float32[?, 3]"},
		{decodeErr(convert[int](x, 1)), `does not suit output "x"`},
		{decodeErr(convert[uint8](spec("x", i32, -1), 1, -1)), "row 1", "-1 does not fit in uint8"},
		{decodeErr(convert[bool](spec("x", str, -1), "maybe")), `"maybe" cannot be read as bool`},
		{decodeErr(convert[[2]float32](spec("x", f32, -1, -1), []int{1, 2, 3})), "the shape [2]", "float32[1, 3]"},
		{decodeErr(convert[struct{ X, Y float32 }](x, 1)), `field Y is none of the outputs ["x"]`},
		{decodeErr(convert[struct{ *audit }](spec("author", str, -1), "me")), "cannot be set"},
	} {
		for _, part := range c[1:] {
			if !strings.Contains(c[0], part) {
				t.Errorf("%q lacks %q", c[0], part)
			}
		}
	}
}

func TestAnAnswerFromAfarIsChecked(t *testing.T) {
	d, err := structmap.NewDecoder[[]float32]([]structmap.Spec{spec("x", f32, -1, -1)})
	if err != nil {
		t.Fatal(err)
	}
	for _, bad := range []structmap.Tensor{
		{DType: f32, Shape: []int{2, 2}, Data: make([]byte, 15)},
		{DType: f32, Shape: []int{2, -2}},
		{DType: f32, Shape: []int{2, -2, -1}, Data: make([]byte, 16)},
		{DType: f32, Shape: []int{2, 1 << 62}},
		{DType: f32, Shape: []int{3, 1}, Data: make([]byte, 12)},
		{DType: i32, Shape: []int{2, 1}, Data: make([]byte, 8)},
	} {
		if d.Decode(&structmap.Reader{}, 0, bad, make([][]float32, 2)) == nil {
			t.Errorf("%+v is taken for two rows", bad)
		}
	}
}

func TestNoNativeLibraryIsNeeded(t *testing.T) {
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || strings.Contains(string(deps), "/cgo") {
		t.Errorf("%v: the package depends on\n%s", err, deps)
	}
}
