package pycode

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

var errNotStraight = errors.New("it does more than arithmetic, indexing and calls: it may have a condition, a loop, or a call for its effect")

// The flags of a code object.
const (
	takesMore = 0x04 | 0x08                 // arguments or keywords
	suspends  = 0x20 | 0x80 | 0x100 | 0x200 // as a generator or a coroutine does
)

// A reader follows the instructions of a function with expressions in place of values. It keeps its first error.
type reader struct {
	version  *version
	code     *code
	function *Function
	stack    []*Expr // with nil for the NULL that later versions push beside a function
	locals   []*Expr
	keywords []string // of the next call
	err      error
}

// read also returns how many instructions it has followed.
func (v *version) read(data []byte) (f *Function, progress int, err error) {
	u := &unmarshaller{version: v, data: data}
	c := next[*code](u, 0)
	if u.require(len(u.data) == 0); u.err != nil {
		return nil, 0, u.err
	}
	if c.flags&suspends != 0 || c.hasCells || c.hasHandlers {
		return nil, 0, errNotStraight
	}
	if u.hasSlash && strings.Index(c.file, ":/") == 1 {
		return nil, 0, errors.New("one of its numbers may be damaged, since Keras on Windows turns each backslash in the code into a slash, and so 92 into 47")
	}
	parameters := c.locals[:c.positional+c.keywordOnly]
	f = &Function{Name: c.name, Parameters: parameters, Positional: c.positional, Variadic: c.flags&takesMore != 0, Free: c.free}
	r := &reader{version: v, code: c, function: f, locals: make([]*Expr, len(c.locals))}
	for i, name := range parameters {
		r.locals[i] = &Expr{Kind: Variable, Name: name}
	}
	words, argument, resumed := c.instructions, 0, v.minor < 11
	for ; len(words) >= 2 && f.Result == nil && r.err == nil; progress++ {
		in := v.instructions[words[0]]
		size := 2 + 2*in.caches
		switch argument = argument<<8 | int(words[1]); {
		case words[0] == 0 || size > len(words) || slices.ContainsFunc(words[2:size], func(b byte) bool { return b != 0 }):
			r.fail(errOtherVersion)
		case !resumed && in.name != "RESUME" && in.name != "NOP", argument >= MaxBytes:
			r.fail(errOtherVersion)
		case progress >= MaxInstructions:
			r.fail(fmt.Errorf("its code is past the limit of %d instructions", MaxInstructions))
		case in.name != "EXTENDED_ARG":
			r.follow(in.name, argument)
			argument, resumed = 0, resumed || in.name == "RESUME"
		}
		words = words[min(size, len(words)):]
	}
	if f.Result == nil || len(words) > 0 || len(r.stack) > 0 {
		r.fail(errOtherVersion)
	}
	return f, progress, r.err
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// at returns an item of one of the code's tables.
func at[T any](r *reader, table []T, i int) (item T) {
	if i < 0 || i >= len(table) {
		r.fail(errOtherVersion)
		return item
	}
	return table[i]
}

// top returns the last items of the stack, to be changed in place.
func (r *reader) top(n int) []*Expr {
	if n > len(r.stack) {
		r.fail(errOtherVersion)
		return make([]*Expr, n)
	}
	return r.stack[len(r.stack)-n:]
}

// pop returns values, the deepest first. After an error they are None.
func (r *reader) pop(n int) []*Expr {
	values := slices.Clone(r.top(n))
	r.stack = r.stack[:max(len(r.stack)-n, 0)]
	for i, value := range values {
		if value == nil {
			r.fail(errOtherVersion)
			values[i] = &Expr{}
		}
	}
	return values
}

func (r *reader) push(values ...*Expr) { r.stack = append(r.stack, values...) }

// combine replaces values by a node that has them as operands.
func (r *reader) combine(kind Kind, name string, operands int) {
	r.push(&Expr{Kind: kind, Name: name, Operands: r.pop(operands)})
}

// pushCallable pushes a value, beside a NULL if it is about to be called.
func (r *reader) pushCallable(value *Expr, called bool) {
	switch {
	case !called:
		r.push(value)
	case r.version.minor < 13:
		r.push(nil, value)
	default:
		r.push(value, nil)
	}
}

func (r *reader) follow(name string, argument int) {
	if operator, ok := strings.CutPrefix(name, "u"); ok {
		r.combine(Operator, operator, 1)
	} else if operator, ok := strings.CutPrefix(name, "b"); ok {
		r.combine(Operator, operator, 2)
	} else if !r.shuffle(name, argument) && !r.name(name, argument) && !r.build(name, argument) && !r.call(name, argument) {
		r.fail(errNotStraight)
	}
}

// shuffle follows the instructions that only move values.
func (r *reader) shuffle(name string, argument int) bool {
	switch name {
	case "NOP", "RESUME":
	case "PUSH_NULL":
		r.push(nil)
	case "POP_TOP":
		value := r.pop(1)[0]
		for value.Kind == Attribute {
			value = value.Operands[0]
		}
		return value.Kind == Import
	case "DUP_TOP":
		r.push(r.top(1)[0])
	case "COPY":
		r.push(at(r, r.top(argument), 0))
	case "SWAP":
		if top := r.top(argument); len(top) > 0 {
			top[0], top[argument-1] = top[argument-1], top[0]
		}
	case "ROT_TWO", "ROT_THREE", "ROT_FOUR", "ROT_N":
		top := r.top(map[string]int{"ROT_TWO": 2, "ROT_THREE": 3, "ROT_FOUR": 4, "ROT_N": argument}[name])
		if len(top) > 0 {
			copy(top, append([]*Expr{top[len(top)-1]}, top...))
		}
	case "RETURN_CONST":
		r.function.Result = r.constant(argument)
	case "RETURN_VALUE":
		r.function.Result = r.pop(1)[0]
	default:
		return false
	}
	return true
}

// name follows the instructions that load and store.
func (r *reader) name(name string, argument int) bool {
	minor := r.version.minor
	switch name {
	case "LOAD_CONST":
		r.push(r.constant(argument))
	case "LOAD_FAST":
		if r.push(at(r, r.locals, argument)); r.top(1)[0] == nil {
			r.fail(fmt.Errorf("it uses the variable %q, which has no value that is known", at(r, r.code.locals, argument)))
		}
	case "STORE_FAST":
		local := Local{at(r, r.code.locals, argument), r.pop(1)[0]}
		if r.err == nil {
			r.locals[argument], r.function.Locals = local.Value, append(r.function.Locals, local)
		}
	case "LOAD_FAST_LOAD_FAST", "STORE_FAST_LOAD_FAST", "STORE_FAST_STORE_FAST":
		first, second, _ := strings.Cut(name, "FAST_")
		r.name(first+"FAST", argument>>4)
		r.name(second, argument&15)
	case "LOAD_DEREF":
		if minor >= 11 {
			argument -= len(r.code.locals)
		}
		r.push(&Expr{Kind: Variable, Name: at(r, r.code.free, argument)})
	case "LOAD_GLOBAL":
		name, called := r.flagged(argument, minor >= 11)
		r.pushCallable(&Expr{Kind: Global, Name: name}, called)
	case "LOAD_ATTR", "LOAD_METHOD":
		attribute, called := r.flagged(argument, minor >= 12)
		r.pushCallable(&Expr{Kind: Attribute, Name: attribute, Operands: r.pop(1)}, called || name == "LOAD_METHOD")
	case "IMPORT_NAME":
		module, levelAndNames := at(r, r.code.names, argument), r.pop(2)
		if level, ok := levelAndNames[0].Value.(int); !ok || level != 0 {
			r.fail(errors.New("it imports from a package of its own"))
		}
		if levelAndNames[1].Value == nil { // import a.b gives a
			module, _, _ = strings.Cut(module, ".")
		}
		r.push(&Expr{Kind: Import, Name: module})
	case "IMPORT_FROM":
		r.push(r.top(1)[0])
		r.combine(Attribute, at(r, r.code.names, argument), 1)
	default:
		return false
	}
	return true
}

// flagged returns the name for an argument whose last bit may say that the value is about to be called.
func (r *reader) flagged(argument int, hasFlag bool) (name string, called bool) {
	if hasFlag {
		return at(r, r.code.names, argument>>1), argument&1 == 1
	}
	return at(r, r.code.names, argument), false
}

func (r *reader) constant(i int) *Expr {
	var check func(value any)
	check = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				check(item)
			}
		case *code:
			r.fail(errors.New("it has a comprehension or a function of its own"))
		case []byte:
			check(unreadable("bytes"))
		case unreadable:
			r.fail(fmt.Errorf("it has %s among its constants", value))
		}
	}
	value := at(r, r.code.constants, i)
	check(value)
	return &Expr{Kind: Constant, Value: value}
}

// spread returns what stands for the items of a value in a list.
func spread(value *Expr) *Expr { return &Expr{Kind: Spread, Operands: []*Expr{value}} }

// build follows the instructions that make a value from others.
func (r *reader) build(name string, argument int) bool {
	switch name {
	case "BINARY_OP":
		r.combine(Operator, at(r, binaryOperators, argument), 2)
	case "COMPARE_OP":
		if argument >>= map[int]int{12: 4, 13: 5}[r.version.minor]; argument >= len(comparisons) {
			return false // "in" or "is"
		}
		r.combine(Operator, comparisons[argument], 2)
	case "BINARY_SLICE":
		r.combine(Slice, "", 2)
		r.combine(Index, "", 2)
	case "BINARY_SUBSCR":
		r.combine(Index, "", 2)
	case "BUILD_SLICE":
		r.combine(Slice, "", at(r, []int{2, 3}, argument-2))
	case "BUILD_TUPLE":
		r.combine(Tuple, "", argument)
	case "BUILD_LIST":
		r.combine(List, "", argument)
	case "BUILD_TUPLE_UNPACK", "BUILD_LIST_UNPACK":
		joined := &Expr{Kind: map[bool]Kind{true: Tuple, false: List}[name == "BUILD_TUPLE_UNPACK"]}
		for _, part := range r.pop(argument) {
			joined.Operands = append(joined.Operands, spread(part))
		}
		r.push(joined)
	case "LIST_APPEND", "LIST_EXTEND":
		pair := r.pop(2)
		if name == "LIST_EXTEND" {
			pair[1] = spread(pair[1])
		}
		r.push(&Expr{Kind: List, Operands: append(slices.Clone(pair[0].Operands), pair[1])})
		return argument == 1 && pair[0].Kind == List
	case "LIST_TO_TUPLE":
		list := r.pop(1)[0]
		r.push(&Expr{Kind: Tuple, Operands: list.Operands})
		return list.Kind == List
	case "CALL_INTRINSIC_1":
		r.follow(map[int]string{5: "u+", 6: "LIST_TO_TUPLE"}[argument], 0)
	case "UNPACK_SEQUENCE":
		if argument > MaxInstructions-len(r.stack) {
			return false
		}
		sequence := &Expr{Kind: Unpack, Value: argument, Operands: r.pop(1)}
		for i := argument - 1; i >= 0; i-- {
			r.push(&Expr{Kind: Index, Operands: []*Expr{sequence, {Value: i}}})
		}
	default:
		return false
	}
	return true
}

// call follows the instructions that call a function.
func (r *reader) call(name string, count int) bool {
	switch name {
	case "KW_NAMES":
		r.setKeywords(r.constant(count))
		return true
	case "CALL_FUNCTION_KW", "CALL_KW":
		r.setKeywords(r.pop(1)[0])
	case "CALL_FUNCTION_EX":
		if count != 0 {
			return false // with a dict of keywords
		}
		r.push(spread(r.pop(1)[0]))
		count = 1
	case "CALL_FUNCTION", "CALL":
	default:
		return false
	}
	arguments := r.pop(count)
	if r.version.minor >= 11 {
		pair := r.top(2)
		if r.version.minor < 13 {
			pair[0], pair[1] = pair[1], pair[0]
		}
		if r.err != nil || pair[1] != nil {
			return false
		}
		r.stack = r.stack[:len(r.stack)-1]
	}
	if len(r.keywords) > count {
		r.fail(errOtherVersion)
	}
	r.push(&Expr{Kind: Call, Operands: append(r.pop(1), arguments...), Keywords: r.keywords})
	r.keywords = nil
	return true
}

func (r *reader) setKeywords(tuple *Expr) {
	names, _ := tuple.Value.([]any)
	for _, item := range names {
		name, _ := item.(string)
		if name == "" || strings.ContainsFunc(name, isNotOfAName) || len(names) > MaxInstructions {
			r.fail(errOtherVersion)
		}
		r.keywords = append(r.keywords, name)
	}
	if len(r.keywords) == 0 {
		r.fail(errOtherVersion)
	}
}
