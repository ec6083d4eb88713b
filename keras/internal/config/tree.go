package config

import (
	"maps"
	"slices"
)

// MapTree copies nested lists and objects, with leaf(value) in place of each
// value for which leaf returns true. It visits keys in sorted order, which is
// how Keras flattens a structure.
func MapTree(tree any, leaf func(value any) (any, bool)) any {
	if mapped, ok := leaf(tree); ok {
		return mapped
	}
	switch tree := tree.(type) {
	case []any:
		mapped := make([]any, len(tree))
		for i, item := range tree {
			mapped[i] = MapTree(item, leaf)
		}
		return mapped
	case Dict:
		mapped := make(Dict, len(tree))
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			mapped[key] = MapTree(tree[key], leaf)
		}
		return mapped
	}
	return tree
}

// MapLeaves is MapTree for the leaves of one Go type.
func MapLeaves[T any](tree any, f func(T) any) any {
	return MapTree(tree, func(value any) (any, bool) {
		if leaf, ok := value.(T); ok {
			return f(leaf), true
		}
		return nil, false
	})
}

// Untuple turns the tuples in a tree into lists.
func Untuple(tree any) any {
	return MapTree(tree, func(value any) (any, bool) {
		if object, _ := value.(Dict); object["class_name"] == "__tuple__" {
			items, _ := Unwrap(object).([]any)
			return Untuple(items), true
		}
		return nil, false
	})
}

// Object returns the object under a key, or nil if there is none.
func Object(parent Dict, key string) Dict {
	object, _ := parent[key].(Dict)
	return object
}

// Text returns the string under a key, or "" if there is none.
func Text(parent Dict, key string) string {
	text, _ := parent[key].(string)
	return text
}

// List returns the list under a key, or nil if there is none.
func List(parent Dict, key string) []any {
	list, _ := parent[key].([]any)
	return list
}
