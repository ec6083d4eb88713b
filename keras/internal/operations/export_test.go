package operations

import (
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Table returns every function, by each key that it has.
func Table() map[string]*Function { return functions }

// A Parameter is one of a signature.
type Parameter struct {
	Name     string
	Optional bool
	Default  any
}

func describe(parameters []parameter) []Parameter {
	return append([]Parameter{}, xslices.Map(parameters, func(p parameter) Parameter { return Parameter{p.name, p.optional, p.fallback} })...)
}

// Name returns one of the function's names.
func (f *Function) Name() string { return f.name }

// Parameters returns the function's signature.
func (f *Function) Parameters() []Parameter { return describe(f.parameters) }

// Draws reports whether the function draws random numbers.
func (f *Function) Draws() bool { return f.random }

// HasClass reports whether a class of keras.ops is implemented.
func HasClass(name string) bool { return classes[name] != nil }
