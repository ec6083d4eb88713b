package tablefile

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/formats/table"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func readFile(tb testing.TB, path string) string {
	tb.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return string(content)
}

func TestTheContentTellsTheFormat(t *testing.T) {
	const lines = `{"a": 1, "b": "x"}` + "\n" + `{"b": "y", "a": 2}` + "\n"
	for content, want := range map[string]string{
		lines:                      "a|b 1:1|x 2:2|y",
		gzipped(lines):             "a|b 1:1|x 2:2|y",
		gzipped("a;b\n1;x\n"):      "a|b 2:1|x",
		"\ufeff" + lines + " \r\n": "a|b 1:1|x 2:2|y",
		"[\n {\n  \"a\": 1\n },\n {\n  \"a\": 2,\n }\n]":  "a 2:1 5:2",
		"{\"a\":1}\r{\"a\":2}\r":                          "a 1:1 2:2",
		`{"a":null}` + "\n\n" + `{"b":" \u00e9\"}\\ "}`:   `a|b 1:| 3:|é"}\`,
		`{"a":NaN,"b":-Infinity,"c":true,"d":[1,"]"]}`:    `a|b|c|d 1:NaN|-Infinity|true|[1,"]"]`,
		`{"at":null} {"at":{"x":1,"y":{"z":2}},"next":3}`: "at.x|at.y.z|next 1:|| 1:1|2|3",
		"{id},b\n1,2\n":    "{id}|b 2:1|2",
		"PAR1,PAR2\n1,2\n": "PAR1|PAR2 2:1|2",
	} {
		if got := dump(open(t, "table", content)); got != want {
			t.Errorf("%q: got %q, want %q", content, got, want)
		}
	}
}

func TestReadsWhatArrowWrites(t *testing.T) {
	wants := map[string]string{"types": "text|category|int|unsigned|single|double|bool|decimal|date|local|utc|list|address.city|nothing " +
		`1:é|b|-3|18446744073709551615|0.1|2000000|true|-12.50|1969-12-31|1969-12-31T23:59:58.25|1969-12-31T23:59:58.25Z|["x",null]|Oslo| 2:|||||||||||[]||`}
	for _, codec := range []string{"gzip", "zstd", "brotli", "lz4"} {
		wants[codec] = "text|local 1:é|1969-12-31T23:59:58.25 2:|"
	}
	for name, want := range wants {
		if got := dump(open(t, "table", readFile(t, "testdata/"+name+".parquet"))); got != want {
			t.Errorf("%s: got\n%s, want\n%s", name, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	parquet, long := readFile(t, "testdata/types.parquet"), gzipped("a,b\n"+strings.Repeat("1,2\n", 100_000))
	var manyKeys strings.Builder
	for i := range table.MaxColumns + 1 {
		fmt.Fprintf(&manyKeys, "{\"%d\":1}\n", i)
	}
	for _, c := range []struct{ name, content, want string }{
		{"t.csv", "", "t.csv: the file is empty; expected a table"},
		{"t.xlsx", "PK\x03\x04", "save a workbook's sheet as CSV"},
		{"t.csv", "a,b\n\xe9,1\n", "line 2: the text is not UTF-8; save the file as CSV in UTF-8, or set the encoding"},
		{"t.csv.gz", long[:len(long)-10], "unexpected EOF"},
		{"t.csv.gz", gzipped("a,b\n1,2\n")[:20], "cut short"},
		{"t.jsonl.gz", gzipped(strings.Repeat("{\"a\":1}\n", 1000))[:60], "cut short"},
		{"t.parquet", parquet[:len(parquet)-1], "t.parquet: cannot be read as a Parquet file"},
		{"t.jsonl", "// note\n{\"a\":1}", `line 1: this is not JSON: expected a row such as`},
		{"t.jsonl", "{\"a\":1}\n{\"a\":1 \"b\":2}", "line 2: this is not JSON: expected a comma"},
		{"t.jsonl", "{\"a\":1}\n{\"a\":01}", "line 2: this is not JSON: expected a value"},
		{"t.jsonl", "{\"a\":1}\n{\"a\":1", "line 2: the file is cut short"},
		{"t.json", "[{\"a\":1},\n", "the file is cut short"},
		{"t.jsonl", `{"a":1,"a":2}`, `line 1: the key "a" comes twice`},
		{"t.jsonl", "{\"a\":\"\xe9\"}", "not UTF-8"},
		{"t.jsonl", "[]", "it has no rows"},
		{"t.jsonl", strings.Repeat(`{"a":`, 65) + "1" + strings.Repeat("}", 65), "limit of 64 levels"},
		{"t.jsonl", `{"` + strings.Repeat("a", 1025) + `":1}`, "limit of 1024 bytes"},
		{"t.jsonl", `{"a":"` + strings.Repeat("a", table.MaxRowBytes), "limit of 4194304 bytes"},
		{"t.jsonl", manyKeys.String(), "limit of 65536 columns"},
	} {
		if got := dump(open(t, c.name, c.content)); !strings.Contains(got, c.want) {
			t.Errorf("%s with %.40q: got %q, want %q", c.name, c.content, got[max(0, len(got)-200):], c.want)
		}
	}
}

func TestAnotherEncoding(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.csv")
	if err := os.WriteFile(path, []byte("caf\xe9,b\n\x80,1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, want := dump(Open(t.Context(), path, Options{Encoding: "windows-1252"})), "café|b 2:€|1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatIsAroundTheDataIsLeftOut(t *testing.T) {
	const header, data = "name,kg,price\n", "a,1,2\nb,3,4\n"
	for _, c := range []struct{ content, names, notes string }{
		{header + ",kg,$\n" + data, "a b", "line 2 is left out: it gives the units"},
		{header + ",-,-\n" + data, "a b", "line 2 is left out: it gives the units"},
		{header + "x,-,-\n" + data, "x a b", ""},
		{header + data + "Total,4,6\n", "a b", "line 4 is left out: it holds totals"},
		{header + data + "\nSUM:,,$6\nSource: a census\n", "a b", "line 5 is left out: it holds totals"},
		{header + data + "\nMade by the sales team\n", "a b", "line 5 is left out: it is a remark"},
		{"```csv\n" + header + data + "```\n", "a b", "line 5 is left out: it is a remark"},
		{header + data + header + data, "a b a b", "line 4 is left out: it repeats the header"},
		{header + "# old ones\n" + data, "a b", "line 2 is left out: it is a comment"},
		{header + "Total,1,2\n" + strings.Repeat(data, 10) + "Total,5,6\n", "Total " + strings.Repeat("a b ", 10) + "Total", ""},
		{header + data + "Total,4,6\nAverage,2,3\n", "a b", "line 5 is left out: it holds totals"},
		{header + "good,1,2\naverage,3,4\n", "good average", ""},
		{header + "Total,1,2\nTotal,5,6\n", "Total Total", ""},
		{header + "x,NA,?\n" + data + "Jo Doe\n", "x a b Jo Doe", ""},
		{header + "x,about 5,\n" + data, "x a b", ""},
		{"name,label\na,1\nNote: this one\n", "a Note: this one", ""},
	} {
		s, err := open(t, "t.csv", c.content)
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for row, err := range s.Rows(t.Context()) {
			if err != nil {
				t.Fatal(err)
			}
			names = append(names, row.Cells[0])
		}
		if notes := strings.Join(s.Notes(), "\n"); strings.Join(names, " ") != c.names || !strings.Contains(notes, c.notes) || c.notes == "" && notes != "" {
			t.Errorf("%q: got %q with the notes %q", c.content, names, notes)
		}
	}
}

func rowsOf(rows ...[]string) Rows {
	return func(add func([]string) error) error {
		for _, row := range rows {
			if err := add(row); err != nil {
				return err
			}
		}
		return nil
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	fields := []table.Field{
		{Name: "z"}, {Name: "=n", Type: table.Integer}, {Name: "x", Type: table.Number}, {Name: "b", Type: table.Bool}, {Name: "d", Type: table.Date},
		{Name: "t", Type: table.LocalTime}, {Name: "u", Type: table.UTCTime}, {Name: "v", Type: table.Vector},
	}
	full := []string{"=é,\"\n\t<", "-9007199254740993", "-1e-07", "true", "1969-12-31", "2024-01-31T15:04:05.25", "2024-01-31T15:04:05Z", "[0.1,-2]"}
	want := "z|=n|x|b|d|t|u|v " + strings.Join(full, "|") + " 007|||||||"
	for _, name := range []string{"t.csv", "t.TSV", "t.csv.gz", "t.jsonl", "t.ndjson.gz", "t.json", "t.parquet"} {
		path := filepath.Join(t.TempDir(), name)
		format, err := OutputFormat(path)
		if err == nil {
			err = WriteFile(path, Layout{format, fields, true}, rowsOf(full, []string{0: "007", 7: ""}))
		}
		if err != nil {
			t.Fatal(err)
		}
		s, err := open(t, "table", readFile(t, path))
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Join(s.Header(), "|")
		for row := range s.Rows(t.Context()) {
			got += " " + strings.Join(row.Cells, "|")
		}
		typed := map[Format]int{Parquet: 7, JSONLines: 4, JSON: 4}[format]
		if got != want || !slices.Equal(s.Fields()[:typed], fields[:typed]) {
			t.Errorf("%s: got %q of %v, want %q", name, got, s.Fields(), want)
		}
	}
}

func TestCellsStayTextInASpreadsheet(t *testing.T) {
	for cell, guarded := range map[string]bool{
		"=1+1": true, "@SUM(A1)": true, "+1+1": true, "-2+3": true, "-A1": true, "\t=1": true, "＝1": true, "-1 kg": true, "-": false,
		"-12.5": false, "-1e-07": false, "+3": false, "-1.234,5": false, "-5%": false, "-$5": false, "-Inf": false, "<=50K": false, "a=b": false,
	} {
		var out strings.Builder
		if err := Write(&out, Layout{Format: CSV, Fields: []table.Field{{Name: cell}}}, rowsOf([]string{cell})); err != nil {
			t.Fatal(err)
		}
		if got := strings.Count(out.String(), "'"+cell) == 2; got != guarded || strings.Count(out.String(), cell) != 2 {
			t.Errorf("%q is written as %q", cell, out.String())
		}
	}
}

func TestRepeatedNamesAreNumbered(t *testing.T) {
	var out strings.Builder
	fields := []table.Field{{Name: "a"}, {Name: "a"}, {Name: "a_2"}, {Name: "a"}}
	err := Write(&out, Layout{Format: JSONLines, Fields: fields}, rowsOf([]string{"1", "2", "3", "4"}))
	if want := `{"a":"1","a_3":"2","a_2":"3","a_4":"4"}` + "\n"; out.String() != want || err != nil {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	path, failure := filepath.Join(t.TempDir(), "t.csv"), errors.New("no more")
	layout := Layout{Format: CSV, Fields: []table.Field{{Name: "a"}}}
	first := WriteFile(path, layout, rowsOf([]string{"old"}))
	second := WriteFile(path, layout, func(add func([]string) error) error {
		return errors.Join(add([]string{strings.Repeat("new", 1<<16)}), failure)
	})
	if got := readFile(t, path); first != nil || !errors.Is(second, failure) || got != "a\nold\n" {
		t.Errorf("got %.20q after %v and %v", got, first, second)
	}
}

// FuzzOpen checks that any file gives regular rows, or an error that names it.
func FuzzOpen(f *testing.F) {
	for _, name := range []string{"types", "zstd", "lz4"} {
		f.Add(readFile(f, "testdata/"+name+".parquet"))
	}
	f.Add(`[{"a":1,"b":{"c":"\u00e9","d":[1,{}]}},` + "\n" + `{"a":NaN}]`)
	f.Add("a,b,c\n,kg,$\n5\" x,1,2\nTotal,1,2\n\nNote: x\n")
	f.Fuzz(func(t *testing.T, content string) {
		s, err := open(t, "table", content)
		if err == nil {
			for row, rowErr := range s.Rows(context.Background()) {
				if err = rowErr; err != nil || row.Line > 10_000 {
					break
				}
				if len(row.Cells) != len(s.Header()) {
					t.Fatalf("%q under %q", row.Cells, s.Header())
				}
			}
		}
		if err != nil && !strings.Contains(err.Error(), "table: ") {
			t.Fatalf("the error does not name the file: %v", err)
		}
	})
}
