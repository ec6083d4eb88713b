// Package config turns tagged structs into Keras's config JSON and back, so
// that a class is a struct and one entry in a [Registry].
//
// A field takes part if it has a tag `keras:"key,option,..."`. Embedded
// structs without a tag add their fields. A user's class must tag every exported
// field, if only with "-", which leaves it out. The options are:
//
//	default=V  the zero value stands for V, which is JSON or a bare word
//	not        a bool that holds the opposite of the key (NoBias for use_bias)
//	null       the zero value is written as null; nil always is
//	nullzero   for a pointer to a number, null is a pointer to zero
//	omitzero   the zero value is not written
//	required   the zero value is an error
//	oneof=A|B  the only values allowed
//	min=N      the least value allowed, of a number or of each in a list
//	max=N      the greatest value allowed
//	alias=A|B  other keys that are read for this one, as Keras 2 has them
//	scalar     a list of one is written as its element
//	tuple      a list is written in Keras's __tuple__ wrapping
//	shape      in a list of ints, -1 stands for null
//
// Blank fields, as in `_ struct{} `, declare keys that no field holds:
//
//	only=A|B   accepted at these values alone; A is written unless omitzero is set
//	ignore     accepted at any value and not written; the key may be a list, a|b|c
//
// A field may be a bool, number, string, pointer, slice, array, map with
// string keys, tagged struct, plain JSON in an empty interface, an interface
// that has a [Registry], or a type that has a [Codec]. A slice also reads a
// lone element, an array repeats one, and both read tuples and NumPy arrays.
// Where a slice has a default, null is the empty slice that is not nil.
//
// A key that the struct does not declare is an error. So is a zero in a file
// that the struct would take for its default: such a field must be a pointer.
package config
