package structmap

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
)

// A field is a field of a row's struct, or the whole of a row that is no struct.
type field struct {
	label    string // for errors, such as "field Customer.Age"
	name     string
	tagged   bool // the name is from a tf tag
	optional bool
	asText   bool
	inParts  bool // a time is its year, month, day and hours
	index    []int
	typ      reflect.Type
}

var (
	timeType        = reflect.TypeFor[time.Time]()
	marshalerType   = reflect.TypeFor[encoding.TextMarshaler]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// fieldsOf lists the exported fields of a struct or of a pointer to one, with those of the structs that it embeds.
func fieldsOf(row reflect.Type) ([]field, error) {
	record, ok := asRecord(row)
	if !ok {
		return []field{{label: "the row", typ: row}}, nil
	}
	var fields []field
	var whole []int // the last embedded field that is not flattened
	for _, f := range reflect.VisibleFields(record) {
		if whole != nil && len(f.Index) > len(whole) && slices.Equal(f.Index[:len(whole)], whole) {
			continue
		}
		tag := f.Tag.Get("tf")
		if _, flattened := asRecord(f.Type); f.Anonymous && flattened && tag == "" {
			continue
		}
		if whole = f.Index; tag == "-" || !f.IsExported() && tag == "" {
			continue
		}
		made, err := newField(record, f)
		if err != nil {
			return nil, err
		}
		fields = append(fields, made)
	}
	return fields, nil
}

func newField(record reflect.Type, f reflect.StructField) (field, error) {
	options := strings.Split(f.Tag.Get("tf"), ",")
	jsonName, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	if jsonName == "-" {
		jsonName = ""
	}
	made := field{
		label: "field " + strings.TrimPrefix(record.Name()+"."+f.Name, "."), index: f.Index, typ: f.Type,
		name: cmp.Or(options[0], jsonName, f.Name), tagged: options[0] != "",
	}
	if !f.IsExported() {
		return made, fmt.Errorf("%s has a tf tag, but is not exported", made.label)
	}
	for _, option := range options[1:] {
		switch option {
		case "optional":
			made.optional = true
		case "string":
			made.asText = true
		case "parts":
			made.inParts = true
		default:
			return made, fmt.Errorf("%s has the option %q in its tf tag; the options are optional, string and parts", made.label, option)
		}
	}
	return made, nil
}

// asRecord returns the struct that a type is or points to, unless that stands for one value.
func asRecord(t reflect.Type) (reflect.Type, bool) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || isNullable(t) {
		return t, false
	}
	return t, !isText(t) || slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
}

// isNullable recognizes a value with a flag, such as sql.NullString and sql.Null[T].
func isNullable(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && strings.HasPrefix(t.Name(), "Null") && t.NumField() == 2 &&
		t.Field(0).IsExported() && t.Field(1).Name == "Valid" && t.Field(1).Type.Kind() == reflect.Bool
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// isText reports whether a type's values are each one string, in a tensor of strings.
func isText(t reflect.Type) bool {
	return isBytes(t) || reflect.PointerTo(t).Implements(marshalerType) || reflect.PointerTo(t).Implements(unmarshalerType)
}

// A form is what a field's type looks like as a tensor.
type form struct {
	shape    []int // a slice's size is unknown
	leaf     reflect.Type
	nullable bool
}

// maxNesting ends the walk of a type that contains itself.
const maxNesting = 32

// formOf takes a type apart, for a tensor of strings or of numbers.
func formOf(t reflect.Type, strings bool) (f form, ok bool) {
	for range maxNesting {
		switch {
		case t.Kind() == reflect.Pointer:
			t, f.nullable = t.Elem(), true
		case isNullable(t):
			t, f.nullable = t.Field(0).Type, true
		case strings && isText(t), t.Kind() != reflect.Array && t.Kind() != reflect.Slice:
			f.leaf = t
			return f, true
		case t.Kind() == reflect.Array:
			t, f.shape = t.Elem(), append(f.shape, t.Len())
		default:
			t, f.shape = t.Elem(), append(f.shape, unknown)
		}
	}
	return f, false
}

// A column is the fields that make one tensor: one, or several that share a tag and fill a vector in turn.
type column []field

func columnsOf(row reflect.Type) ([]column, error) {
	fields, err := fieldsOf(row)
	var columns []column
	for _, f := range fields {
		switch i := slices.IndexFunc(columns, func(c column) bool { return c[0].name == f.name }); {
		case i < 0:
			columns = append(columns, column{f})
		case f.tagged && columns[i][0].tagged:
			columns[i] = append(columns[i], f)
		default:
			return nil, fmt.Errorf("%s and %s both have the name %q", columns[i][0].label, f.label, f.name)
		}
	}
	return columns, err
}

func (c column) String() string {
	if len(c) == 1 {
		return fmt.Sprintf("%s, of type %v,", c[0].label, c[0].typ)
	}
	return fmt.Sprintf("the vector from %s to %s", c[0].label, c[len(c)-1].label)
}

// shape returns the sizes of one row's values.
func (c column) shape(strings bool) ([]int, error) {
	total := 0
	for _, f := range c {
		form, ok := formOf(f.typ, strings)
		if f.inParts && form.leaf == timeType && !strings {
			form.shape = append(form.shape, timeParts)
		}
		switch {
		case !ok:
			return nil, fmt.Errorf("%s has the type %v, which contains itself", f.label, f.typ)
		case len(c) == 1:
			return form.shape, nil
		case sizeOf(form.shape) == unknown:
			return nil, fmt.Errorf("%s shares its tag with other fields, so it needs a fixed size: make it an array", f.label)
		}
		total += sizeOf(form.shape)
	}
	return []int{total}, nil
}

// Find returns the place of the name that is the wanted one, or else of the only one that is
// so but for case, spaces and punctuation. It returns -1 if there is none.
func Find(names []string, wanted string) (int, error) {
	if i := slices.Index(names, wanted); i >= 0 {
		return i, nil
	}
	found, folded := -1, fold(wanted)
	for i, name := range names {
		if folded == "" || fold(name) != folded {
			continue
		}
		if found >= 0 {
			return -1, fmt.Errorf("both %q and %q could be meant by %q: spell one of them the same", names[found], name, wanted)
		}
		found = i
	}
	return found, nil
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// Match returns, for each wanted name, the place of its own among the names, or -1. No place is given twice.
func Match(names, wanted []string) ([]int, error) {
	places := make([]int, len(wanted))
	free := slices.Clone(names)
	for i, name := range wanted {
		if places[i] = slices.Index(names, name); places[i] >= 0 {
			free[places[i]] = ""
		}
	}
	for i, name := range wanted {
		if places[i] >= 0 {
			continue
		}
		at, err := Find(free, name)
		if err != nil {
			return nil, err
		}
		if rival := slices.Index(places, at); at >= 0 && rival >= 0 {
			return nil, fmt.Errorf("%q could mean both %q and %q: spell it as one of them", names[at], wanted[rival], name)
		}
		places[i] = at
	}
	return places, nil
}

// matchColumns returns each spec's column, or nil, and the columns that no spec has.
// Generic is the name of a sole tensor that its model's author did not name.
func matchColumns(row reflect.Type, specs []Spec, generic string) (matched, rest []column, err error) {
	columns, err := columnsOf(row)
	if err != nil {
		return nil, nil, err
	}
	places, err := Match(columnNames(columns), specNames(specs))
	if err != nil {
		return nil, nil, fmt.Errorf("in %v, %w", row, err)
	}
	if len(specs) == 1 && places[0] < 0 {
		places[0] = soleColumn(columns, specs[0].Name == generic)
	}
	matched = make([]column, len(specs))
	for i, c := range columns {
		if at := slices.Index(places, i); at >= 0 {
			matched[at] = c
		} else {
			rest = append(rest, c)
		}
	}
	return matched, rest, nil
}

// HasField reports whether a field of T matches a name. If that is in doubt it says yes, and [NewEncoder] then says why.
func HasField[T any](name string) bool {
	columns, err := columnsOf(reflect.TypeFor[T]())
	if err != nil {
		return true
	}
	places, err := Match(columnNames(columns), []string{name})
	return err != nil || places[0] >= 0
}

func columnNames(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c[0].name
	}
	return names
}

// soleColumn finds the column for a model's only input or output, where one of the two was given no name.
func soleColumn(columns []column, unnamed bool) int {
	if len(columns) == 1 && !columns[0][0].tagged {
		return 0
	}
	needed := func(c column) bool { return c[0].tagged && !c[0].optional && !isLabel(c[0].name) }
	first := slices.IndexFunc(columns, needed)
	if !unnamed || first < 0 || slices.ContainsFunc(columns[first+1:], needed) {
		return -1
	}
	return first
}

// The names of a dataset's tensors that are not a model's inputs.
const (
	Target       = "target"
	SampleWeight = "sample_weight"
)

func isLabel(name string) bool { return name == Target || strings.HasSuffix(name, SampleWeight) }

func specNames(specs []Spec) []string {
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	return names
}
