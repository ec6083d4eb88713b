package engine

import (
	"github.com/tfgopher/tfgopher/internal/engine/base"
)

// These are the core's names for the types of package base.
type (
	// DType is [base.DType].
	DType = base.DType
	// Shape is [base.Shape].
	Shape = base.Shape
	// Spec is [base.Spec].
	Spec = base.Spec
)

// The data types.
const (
	Float32    = base.Float32
	Float64    = base.Float64
	Int32      = base.Int32
	Uint8      = base.Uint8
	Int16      = base.Int16
	Int8       = base.Int8
	String     = base.String
	Complex64  = base.Complex64
	Int64      = base.Int64
	Bool       = base.Bool
	BFloat16   = base.BFloat16
	Uint16     = base.Uint16
	Complex128 = base.Complex128
	Float16    = base.Float16
	Resource   = base.Resource
	Variant    = base.Variant
	Uint32     = base.Uint32
	Uint64     = base.Uint64
)
