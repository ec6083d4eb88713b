package csvtable

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

func Example() {
	r, err := NewReader("prices.csv", strings.NewReader("Prices in May\n\nItem;Price\ntea;2,50\ncake;free\n"), Options{})
	if err != nil {
		panic(err)
	}
	price, err := r.Column("price")
	for err == nil {
		var row Row
		if row, err = r.Read(); err == nil {
			fmt.Println(row.Float(price))
		}
	}
	// Output:
	// 2.5 <nil>
	// 0 prices.csv: line 5, column "Price": "free" is not a number; write it like -12.5, with no unit
}

// summary reads the text column "name" and the number column "x", or with no
// header the first two, and ends with the error if there is one.
func summary(text string, o Options) string {
	r, err := NewReader("t.csv", strings.NewReader(text), o)
	name, x, out := 0, 1, ""
	if err == nil && !o.NoHeader {
		if x, err = r.Column("x"); len(r.Header()) > 1 && err == nil {
			name, err = r.Column("name")
		}
	}
	for err == nil {
		var row Row
		var value float64
		if row, err = r.Read(); err == nil {
			if value, err = row.Float(x); err == nil {
				out += fmt.Sprintf("%d:%s=%v ", row.Line, row.Cells[name], value)
			}
		}
	}
	return out + err.Error()
}

func TestReads(t *testing.T) {
	for _, c := range []struct {
		text, want string
		options    Options
	}{
		{text: "name,x\na,1.5\nb,-2e3", want: "2:a=1.5 3:b=-2000 "},
		{text: "name,x\n", want: ""},
		{text: "\ufeffname;x\r\na;1,5\r\n", want: "2:a=1.5 "},
		{text: "\xff\xfen\x00a\x00m\x00e\x00\t\x00x\x00\n\x00\xe9\x00\t\x001\x00", want: "2:é=1 "},
		{text: "name,x\ra,1\rb,2\r", want: "2:a=1 3:b=2 "},
		{text: "name|x\na,b|1\n", want: "2:a,b=1 "},
		{text: "name,x\na;b|c,1\n", want: "2:a;b|c=1 "},
		{text: "name\tnote\tx\na\t\t1\n", want: "2:a=1 "},
		{text: "sep=;\nname;x\na;1\n", want: "3:a=1 "},
		{text: "name, x\n\"a,\"\"b\"\"\nc\", \"1\"\nd,2\n", want: "2:a,\"b\"\nc=1 4:d=2 "},
		{text: "\n\nname,x\n,\n  \na,1\n\n,,\n", want: "6:a=1 "},
		{text: "The \"best\" data\n\nname,x\na,1\n", want: "4:a=1 "},
		{text: "Report;;\nMade:;2024;\n;;\nname;x;y\na;1,5;2\n", want: "5:a=1.5 "},
		{text: "Sales, May\nname,x,y\na,1,2\nb,3,4\n", want: "3:a=1 4:b=3 "},
		{text: " NAME , X ,,\na,1,,\n", want: "2:a=1 "},
		{text: "Na_me\tx\n a \t 1 \n", want: "2:a=1 "},
		{text: "name,X,x\na,1,2\n", want: "2:a=2 "},
		{text: ",name,x\n0,a,1\n", want: "2:a=1 "},
		{text: "name,x,note\na,1\nb,2\nc,3,late\n", want: "2:a=1 3:b=2 4:c=3 "},
		{text: "x\n1.234\n", want: "2:1.234=1.234 "},
		{text: "name,x\na,1.234\nb,NaN\nc,-inf\n", want: "2:a=1.234 3:b=NaN 4:c=-Inf "},
		{text: "name;x\na;1.234\nb;2,5\nc;1,234\n", want: "2:a=1234 3:b=2.5 4:c=1.234 "},
		{text: "name;x\na;1.234\nb;0.125\n", want: "2:a=1.234 3:b=0.125 "},
		{text: "name,x\na,\"1,234.5\"\nb,\"1,234\"\n", want: "2:a=1234.5 3:b=1234 "},
		{text: "name;x\na;−1\u00a0234,5\nb;1'000\n", want: "2:a=-1234.5 3:b=1000 "},
		{text: "name,x\na,(1.5)\nb,2-\nc,１２．５\n", want: "2:a=-1.5 3:b=-2 4:c=12.5 "},
		{text: "name,x,y\na,\"52,000\",0.5\n", want: "2:a=52000 "},
		{text: "name;x;y\na;3,727;0,5\n", want: "2:a=3.727 "},
		{text: "name;x;y\na;3.727;0.5\n", want: "2:a=3.727 "},
		{text: "name,x\n5\" pipe,1\n\"a,\nb\",2\n6'2\",\"3\"", want: "2:5\" pipe=1 3:a,\nb=2 5:6'2\"=3 "},
		{"name;x\na;1.234\n", "2:a=1234 ", Options{Decimal: ','}},
		{"name;x\na;1.234\n", "2:a=1.234 ", Options{Decimal: '.'}},
		{"x\n1,5\n2,5\n", "2:1,5=1.5 3:2,5=2.5 ", Options{Separator: ';'}},
		{"1,2\n3,4\n", "1:1=2 2:3=4 ", Options{NoHeader: true}},
		{"a,b\nname,x\na,1\n", "3:a=1 ", Options{FirstLine: 2}},
	} {
		if got := summary(c.text, c.options); got != c.want+"EOF" {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestRefuses(t *testing.T) {
	for _, c := range []struct {
		text, want string
		options    Options
	}{
		{text: "", want: "t.csv: the file is empty"},
		{text: "\n\n", want: "no rows"},
		{text: "PK\x03\x04", want: "the file is a zip archive"},
		{text: "version https://git-lfs.github.com/spec/v1\n", want: "Git LFS pointer"},
		{text: "name,x\n\xe9,1\n", want: "line 2: the text is not UTF-8"},
		{text: "name,x\na\x00,1\n", want: "line 2: the text holds a zero byte"},
		{"x\n1.234\n", "could mean", Options{Separator: ';'}},
		{text: "name,y\na,1\n", want: `no column is called "x"; the columns are ["name" "y"], from line 1`},
		{text: "name,x,x\na,1,2\n", want: `more than one column is called "x"`},
		{text: "1,2\n3,4\n", want: "line 1 should be the header"},
		{text: "x\n1,5\n2,5\n", want: "set the separator"},
		{text: "name,x\na,1,5\n", want: "line 2: 3 cells, but the table has 2 columns"},
		{text: "name,x\n7,a,1\n8,b,2\n", want: "line 2: 3 cells"},
		{text: "name,x\na\n", want: `line 2, column "x": the cell is empty`},
		{text: "Title\nname,x\n\"a,1\nb,2\n", want: "line 3: extraneous or missing"},
		{text: "name,x\na,1\nname,x\n", want: "line 3: the header is repeated"},
		{text: "name;x\na;1.234\n", want: `line 2, column "x": "1.234" could mean 1.234 or 1234; set the decimal mark`},
		{text: "name;x\na;1,234\n", want: "could mean 1234 or 1.234"},
		{text: "name,x\na,\"1,234\"\n", want: "could mean"},
		{text: "name,x,y\na,1.234,\"1,5\"\n", want: "could mean"},
		{text: "name;x\na;1.5\nb;1,5\nc;1.234\n", want: "could mean"},
		{text: "name,x\n" + strings.Repeat("a,1.234\n", sampleRows) + "b,\"1,5\"\n", want: "does not fit"},
		{text: "name;x;y\na;48.123;0,5\n", want: "could mean"},
		{text: "name,x\n5\" pipe,\"1\nb,2\n", want: "line 2: bare \" in non-quoted-field"},
		{text: "name,x\na,5%\n", want: "not a number"},
		{text: "name,x\na,0x10\n", want: "not a number"},
		{text: "name,x\na,1e999\n", want: "too large"},
		{text: "name,x\n\"" + strings.Repeat("a\n", 2*maxRowBytes), want: "after line 1: the row is longer than the limit"},
		{text: strings.Repeat("a,", maxColumns+1), want: "the limit is 65536"},
		{"name;x\na;1.5\n", "does not fit", Options{Decimal: ','}},
		{"1,5;2,5\n", "could separate", Options{NoHeader: true}},
		{"x\n", "must be '.' or ','", Options{Decimal: ';'}},
		{"x\n", "cannot be the separator", Options{Separator: '"'}},
	} {
		if got := summary(c.text, c.options); !strings.Contains(got, c.want) {
			t.Errorf("%.60q: got %.200q, want %q", c.text, got, c.want)
		}
	}
}

func TestReadsPastTheSampleAndTheRowLimit(t *testing.T) {
	const rows = 10_000
	r, err := NewReader("t.csv", strings.NewReader("name;x\n"+strings.Repeat(strings.Repeat("a", 1000)+";1,5\n", rows)), Options{})
	last := Row{}
	for row := last; err == nil; row, err = r.Read() {
		last = row
	}
	if x, _ := last.Float(1); !errors.Is(err, io.EOF) || last.Line != rows+1 || x != 1.5 {
		t.Errorf("ended on line %d with %v, %v", last.Line, x, err)
	}
}

// FuzzRead checks that rows are regular and in order, and that Int agrees with Float.
func FuzzRead(f *testing.F) {
	for _, text := range []string{"a,b\n1,\"x\ny\"\n", "Title\r\n\r\na;b;\r\n1,5;1.234\r\n", "sep=|\na|b\n1 000|-2e3", "\xff\xfea\x00\t\x00b\x00"} {
		f.Add(text, false, uint8(0))
		f.Add(text, true, uint8(2))
	}
	f.Fuzz(func(t *testing.T, text string, noHeader bool, firstLine uint8) {
		r, err := NewReader("t.csv", strings.NewReader(text), Options{NoHeader: noHeader, FirstLine: int(firstLine % 4)})
		if err != nil {
			if !strings.HasPrefix(err.Error(), "t.csv: ") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		for line := 0; ; {
			row, err := r.Read()
			if err != nil {
				return
			}
			if row.Line <= line || len(row.Cells) != len(r.header) {
				t.Fatalf("after line %d came line %d with %q, under %q", line, row.Line, row.Cells, r.header)
			}
			line = row.Line
			for i := range row.Cells {
				asFloat, floatErr := row.Float(i)
				if asInt, err := row.Int(i); err == nil && (floatErr != nil || float64(asInt) != asFloat) {
					t.Fatalf("%q is %d, but also %v, %v", row.Cells[i], asInt, asFloat, floatErr)
				}
			}
		}
	})
}
