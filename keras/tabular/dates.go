package tabular

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A DateOrder says how to read a date such as 03/04/2024.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "day-first"
	MonthFirst DateOrder = "month-first"
)

func (o DateOrder) valid() bool { return o == "" || o == DayFirst || o == MonthFirst }

var monthNames = []string{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}

// A dateSpelling is a pattern for dates in lower case. Go and an export's graph both use it.
// Its groups are the three parts of the date, then hour, minute, second, and "a" or "p".
type dateSpelling struct {
	pattern          *regexp.Regexp
	year, month, day int  // their groups; an empty day or month is the first, and an empty year is 0
	ordered          bool // day and month change places under MonthFirst
}

var dateSpellings = func() []dateSpelling {
	const (
		weekday = `(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?`
		name    = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?`
		day     = `(\d\d?)(?:st|nd|rd|th|\.)?`
		year    = `(\d{4}|\d\d)`
		gap     = ` ?[-/.] ?`
		zone    = `(?: ?(?:z|utc|gmt))?(?: ?[-+]\d\d?:?(?:\d\d)?)?(?: [a-z]{3,4})?`
		clock   = `(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?(?:[ \x{a0}\x{202f}]?([ap])\.?m\.?)?` + zone
	)
	spelling := func(date string, year, month, day int, ordered bool) dateSpelling {
		return dateSpelling{regexp.MustCompile(`^` + weekday + date + `(?:(?:t|,? +| at )` + clock + `)?$`), year, month, day, ordered}
	}
	return []dateSpelling{
		spelling(`(\d{4})`+gap+`(\d\d?)`+gap+`(\d\d?)\.?`, 1, 2, 3, false),
		spelling(`(\d\d?)`+gap+`(\d\d?)`+gap+year, 3, 2, 1, true),
		spelling(day+`(?: of |[- /]?)`+name+`,?[- /]?`+year, 3, 2, 1, false),
		spelling(name+`[- /]`+day+`(?:, ?|[- /])`+year, 3, 1, 2, false),
		spelling(`(\d{4})[- /]`+name+`[- /](\d\d?)`, 1, 2, 3, false),
		spelling(`((?:19|20)\d\d)(\d\d)(\d\d)`, 1, 2, 3, false),
		spelling(`(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]`, 1, 2, 3, false),
		spelling(`(\d{4})[-/](\d\d)()`, 1, 2, 3, false),
		spelling(name+`,?[- /](\d{4})()`, 2, 1, 3, false),
		{regexp.MustCompile(`^()()()` + clock + `$`), 1, 2, 3, false},
	}
}()

// firstTwoDigitYear is the earliest year that two digits stand for.
const firstTwoDigitYear = 1950

// A date is the day and the time as a cell shows them, whatever their time zone.
type date struct{ year, month, day, hour, minute, second int }

// dateParts is how many numbers stand for a date in a model's input.
const dateParts = 4

func (d date) parts() [dateParts]float64 {
	return [...]float64{float64(d.year), float64(d.month), float64(d.day), float64(d.hour*3600+d.minute*60+d.second) / 3600}
}

func (d date) String() string {
	return fmt.Sprintf("%04d-%02d-%02dT%02d:%02d:%02d", d.year, d.month, d.day, d.hour, d.minute, d.second)
}

func (d date) exists() bool {
	t := time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, time.UTC)
	return int(t.Month()) == d.month && t.Day() == d.day && d.hour < 24 && d.minute < 60 && d.second <= 60
}

// dateReadings are what a cell means under each order. A zero date is none.
type dateReadings struct{ dayFirst, monthFirst date }

func readDate(cell string) (r dateReadings) {
	const shortest, longest = 4, 64
	if len(cell) < shortest || len(cell) > longest {
		return r
	}
	cell = strings.ToLower(cell)
	for _, s := range dateSpellings {
		if groups := s.pattern.FindStringSubmatch(cell); groups != nil {
			return s.read(groups)
		}
	}
	return r
}

func (s dateSpelling) read(groups []string) (r dateReadings) {
	number := func(group int) int {
		if month := slices.Index(monthNames, groups[group]); month >= 0 {
			return month + 1
		}
		n, _ := strconv.Atoi("0" + groups[group]) // the pattern admits only digits
		return n
	}
	d := date{number(s.year), number(s.month), number(s.day), number(4), number(5), number(6)}
	if groups[s.day] == "" {
		d.day = 1
	}
	if groups[s.month] == "" {
		d.month = 1
	}
	if len(groups[s.year]) == 2 {
		d.year = firstTwoDigitYear + (d.year+100-firstTwoDigitYear%100)%100
	}
	if half := groups[7]; half != "" {
		d.hour = d.hour%12 + 12*strings.Index("ap", half)
	}
	if d.exists() {
		r.dayFirst = d
	}
	if s.ordered {
		d.day, d.month = d.month, d.day
	}
	if d.exists() {
		r.monthFirst = d
	}
	return r
}

func (r dateReadings) isDate() bool { return r != dateReadings{} }

// shows returns the order of a date that only one of them explains.
func (r dateReadings) shows() DateOrder {
	switch {
	case r.isDate() && r.monthFirst == date{}:
		return DayFirst
	case r.isDate() && r.dayFirst == date{}:
		return MonthFirst
	}
	return ""
}

// dateOrder finds out how a column writes dates: as the caller said, or as its first telling date shows.
// It is empty if nothing tells.
func (t *Table) dateOrder(ctx context.Context, column int) (DateOrder, error) {
	if t.givenOrder != "" {
		return t.givenOrder, nil
	}
	for row, err := range t.source.Rows(ctx) {
		if err != nil {
			return "", err
		}
		if order := readDate(row.Cells[column]).shows(); order != "" {
			return order, nil
		}
	}
	return "", nil
}
