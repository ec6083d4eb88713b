// Package xslices has the functions on slices that package slices lacks.
package xslices

import "unsafe"

// Map returns what convert makes of each item. The result is never nil.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// TryMap is like [Map], and stops at the first error.
func TryMap[From, To any](items []From, convert func(From) (To, error)) ([]To, error) {
	converted := make([]To, len(items))
	for i, item := range items {
		var err error
		if converted[i], err = convert(item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

// Pick returns the items at the positions, in their order.
func Pick[T any](items []T, positions []int) []T {
	return Map(positions, func(i int) T { return items[i] })
}

// Range lists the numbers from start up to but without stop. It is nil if there are none.
func Range(start, stop int) []int {
	if stop <= start {
		return nil
	}
	numbers := make([]int, stop-start)
	for i := range numbers {
		numbers[i] = start + i
	}
	return numbers
}

// Recast views a slice as one of another type, which must have the same layout. It panics for
// another size or alignment, at no cost otherwise. Package bridge asserts the rest for the types of tf.
func Recast[To, From any](items []From) []To {
	if unsafe.Sizeof(*new(To)) != unsafe.Sizeof(*new(From)) || unsafe.Alignof(*new(To)) != unsafe.Alignof(*new(From)) {
		panic("xslices.Recast: the types differ in layout")
	}
	return *(*[]To)(unsafe.Pointer(&items))
}
