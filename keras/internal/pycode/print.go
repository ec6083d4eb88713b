package pycode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxText is the length at which the text of a function is cut.
const maxText = 4000

// String returns the function on one line, in Python. Its layout is not that of the source.
func (f *Function) String() string {
	p := &printer{names: map[*Expr]string{}}
	used := map[string]int{}
	for _, name := range slices.Concat(f.Parameters, f.Free) {
		used[name]++
	}
	if len(f.Locals) == 0 {
		p.write("lambda ", strings.Join(f.Parameters, ", "), ": ")
	} else {
		p.write("def ", f.Name, "(", strings.Join(f.Parameters, ", "), "): ")
	}
	for _, local := range f.Locals {
		// An old value may still be in use when its variable gets a new one.
		name := local.Name
		if used[name]++; used[name] > 1 {
			name += "_" + strconv.Itoa(used[name])
		}
		p.write(name, " = ")
		p.expr(local.Value, 0)
		p.write("; ")
		p.names[local.Value] = name
	}
	if len(f.Locals) > 0 {
		p.write("return ")
	}
	p.expr(f.Result, 0)
	return p.finish()
}

// String returns the expression in Python.
func (e *Expr) String() string {
	p := &printer{}
	p.expr(e, 0)
	return p.finish()
}

type printer struct {
	text  strings.Builder
	names map[*Expr]string
}

func (p *printer) isFull() bool { return p.text.Len() > maxText }

func (p *printer) write(parts ...string) {
	for _, part := range parts {
		if !p.isFull() {
			p.text.WriteString(part)
		}
	}
}

func (p *printer) finish() string {
	if p.isFull() {
		return strings.ToValidUTF8(p.text.String()[:maxText], "") + "…"
	}
	return p.text.String()
}

// precedences lists the operators from the loosest. The empty level is that of those with one operand.
var precedences = []string{" < <= == != > >= ", " | ", " ^ ", " & ", " << >> ", " + - ", " * @ / // % ", "", " ** "}

const unaryLevel, tightest = 7, 9

// expr writes e, in parentheses if it binds more loosely than a level.
func (p *printer) expr(e *Expr, level int) {
	if name, named := p.names[e]; named || p.isFull() {
		p.write(name)
		return
	}
	switch e.Kind {
	case Constant:
		if text := constantText(e.Value); text[0] == '-' && level > unaryLevel {
			p.write("(", text, ")")
		} else {
			p.write(text)
		}
	case Variable, Global, Import:
		p.write(e.Name)
	case Attribute:
		p.expr(e.Operands[0], tightest)
		p.write(".", e.Name)
	case Call:
		p.expr(e.Operands[0], tightest)
		p.list("(", e.Operands[1:], e.Keywords, ")")
	case Operator:
		p.operator(e, level)
	case Index:
		p.expr(e.Operands[0], tightest)
		if key := e.Operands[1]; key.Kind == Tuple && len(key.Operands) > 1 {
			p.list("[", key.Operands, nil, "]")
		} else if items, _ := key.Value.([]any); key.Kind == Constant && len(items) > 1 {
			p.write("[")
			p.spread(key)
			p.write("]")
		} else {
			p.list("[", e.Operands[1:], nil, "]")
		}
	case Slice:
		for i, bound := range e.Operands {
			if i > 0 {
				p.write(":")
			}
			if bound.Kind != Constant || bound.Value != nil {
				p.expr(bound, 0)
			}
		}
	case Tuple:
		p.list("(", e.Operands, nil, map[bool]string{true: ",)", false: ")"}[len(e.Operands) == 1])
	case List:
		p.list("[", e.Operands, nil, "]")
	case Spread:
		p.spread(e.Operands[0])
	case Unpack:
		p.expr(e.Operands[0], level)
	}
}

// spread writes the items of a literal as they were written, since some versions of Python make a list so.
func (p *printer) spread(e *Expr) {
	items, isTuple := e.Value.([]any)
	switch {
	case isTuple && len(items) > 0:
		p.write(strings.TrimSuffix(strings.TrimSuffix(constantText(items)[1:], ")"), ","))
	case e.Kind == Tuple && len(e.Operands) > 0:
		p.list("", e.Operands, nil, "")
	default:
		p.write("*")
		p.expr(e, tightest)
	}
}

func (p *printer) list(open string, items []*Expr, keywords []string, end string) {
	p.write(open)
	for i, item := range items {
		if i > 0 {
			p.write(", ")
		}
		if k := i - len(items) + len(keywords); k >= 0 {
			p.write(keywords[k], "=")
		}
		p.expr(item, 0)
	}
	p.write(end)
}

func (p *printer) operator(e *Expr, level int) {
	name, own := e.Name, unaryLevel
	if !slices.Contains(comparisons, name) {
		name = strings.TrimSuffix(name, "=")
	}
	if len(e.Operands) == 2 {
		own = slices.IndexFunc(precedences, func(operators string) bool { return strings.Contains(operators, " "+name+" ") })
	}
	if own < level {
		p.write("(")
		defer p.write(")")
	}
	left, right := own, own+1
	switch {
	case len(e.Operands) == 1:
		p.write(name)
		p.expr(e.Operands[0], own)
		return
	case name == "**":
		left, right = tightest, unaryLevel
	case own == 0: // comparisons would chain
		left = 1
	}
	p.expr(e.Operands[0], left)
	p.write(" ", name, " ")
	p.expr(e.Operands[1], right)
}

func constantText(value any) string {
	switch value := value.(type) {
	case nil:
		return "None"
	case bool:
		return map[bool]string{true: "True", false: "False"}[value]
	case Ellipsis:
		return "..."
	case string:
		return fmt.Sprintf("%.200q", value)
	case float64:
		if text := strconv.FormatFloat(value, 'g', -1, 64); !strings.ContainsAny(text, ".eIN") {
			return text + ".0"
		}
	case []any:
		var items []string
		for _, item := range value {
			items = append(items, constantText(item))
		}
		return "(" + strings.Join(items, ", ") + map[bool]string{true: ",)", false: ")"}[len(items) == 1]
	}
	return fmt.Sprint(value)
}
