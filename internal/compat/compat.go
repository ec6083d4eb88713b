// Package compat helps exported types to change without breaking their users.
package compat

// Growable is the type of a blank first field, which takes no space. It keeps
// other packages from comparing the struct and from writing it without field
// names, so a later release may add fields of any type.
type Growable [0]func()
