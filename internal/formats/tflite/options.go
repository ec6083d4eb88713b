package tflite

import (
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// A layout says how a struct of options is stored.
type layout struct {
	union, tag int // its place in optionTables
	fields     []optionField
	slots      int
}

type optionField struct {
	slot     int
	absent   int64 // the value of a field that a file leaves out
	subgraph bool  // whether it holds the indexes of subgraphs
}

// The slots of an operator for the tag of each union. The table is in the next slot.
var unionSlots = [2]int{3, 11}

var layouts = sync.OnceValue(func() map[reflect.Type]layout {
	all := map[reflect.Type]layout{}
	for union, tables := range optionTables {
		for tag, table := range tables {
			if table == nil {
				continue
			}
			l := layout{union: union, tag: tag}
			for field := range reflect.TypeOf(table).Elem().Fields() {
				slot, _ := strconv.Atoi(field.Tag.Get("slot"))
				absent, _ := strconv.ParseInt(field.Tag.Get("absent"), 10, 64)
				l.fields = append(l.fields, optionField{slot, absent, strings.Contains(field.Name, "Subgraph")})
				l.slots = slot + 1
			}
			all[reflect.TypeOf(table)] = l
		}
	}
	return all
})

func layoutOf(options any) (layout, bool) {
	l, ok := layouts()[reflect.TypeOf(options)]
	return l, ok && !reflect.ValueOf(options).IsNil()
}

// Callees returns the subgraphs that the operator's options name.
func (op Operator) Callees() (subgraphs []int) {
	l, _ := layoutOf(op.Options)
	for i, field := range l.fields {
		if !field.subgraph {
			continue
		}
		switch v := reflect.ValueOf(op.Options).Elem().Field(i).Interface().(type) {
		case int32:
			subgraphs = append(subgraphs, int(v))
		case uint32:
			subgraphs = append(subgraphs, int(v))
		case []int32:
			subgraphs = append(subgraphs, convert[int](v)...)
		}
	}
	return subgraphs
}

func convert[To, From int | int32](from []From) []To {
	if from == nil {
		return nil
	}
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = To(v)
	}
	return to
}
