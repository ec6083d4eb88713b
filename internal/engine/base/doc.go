// Package base has the values that every other part of the engine speaks in: data types,
// shapes and errors. Package tf defines its own on them.
package base
