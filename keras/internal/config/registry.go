package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Class is an entry of a [Registry].
type Class[T any] struct {
	// Value is a struct, or a pointer to one, that decoding copies and fills.
	Value T
	// Name is Keras's class name. The default is the name of Value's type.
	Name string
	// Aliases are further names that are read. Case and underscores never count.
	Aliases []string
	// Module replaces the registry's Python module.
	Module string
	// Yields lets a user register a class of the same name, which files then mean. It is for a name that Keras does not export.
	Yields bool
	// Function marks a Value that is comparable and is written as its bare Name.
	Function bool
	// Encode and Decode replace the tag-driven conversion of an odd class.
	// They may call the functions of the same names for the regular part.
	Encode func(value T) (Dict, error)
	Decode func(config Dict) (T, error)

	registered string // a user's "package>Name"
}

// Registry holds the classes that implement the interface T.
type Registry[T any] struct {
	kind, module string

	mu      sync.RWMutex
	classes []Class[T]
}

// NewRegistry returns a registry, and makes every field of type T use it.
// Kind is a noun for messages, such as "optimizer", and module is the Python
// module of the classes, such as "keras.optimizers".
func NewRegistry[T any](kind, module string, classes ...Class[T]) *Registry[T] {
	r := &Registry[T]{kind: kind, module: module}
	r.Add(classes...)
	setCodec(r.encode, r.Decode)
	registries.Store(reflect.TypeFor[T](), r)
	return r
}

var registries sync.Map // reflect.Type to *Registry

// RegistryOf returns the registry that another package made for T.
func RegistryOf[T any]() *Registry[T] {
	r, _ := registries.Load(reflect.TypeFor[T]())
	return r.(*Registry[T])
}

// Add adds built-in classes.
func (r *Registry[T]) Add(classes ...Class[T]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, class := range classes {
		class.Name = cmp.Or(class.Name, baseType(class.Value).Name())
		class.Module = cmp.Or(class.Module, r.module)
		r.classes = append(r.classes, class)
	}
}

// Register adds a user's class, under the name that Python has for it: "Name",
// or "package>Name" from register_keras_serializable. It may be repeated.
func (r *Registry[T]) Register(name string, prototype T) error {
	v, err := structOf(reflect.ValueOf(prototype))
	if err == nil {
		_, err = fieldsOf(v.Type())
		err = cmp.Or(err, checkTagged(v.Type()))
	}
	if name == "" {
		err = errors.New("the name is empty")
	}
	if err != nil {
		return fmt.Errorf("register %s %q: %w", r.kind, name, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, class := range r.classes {
		switch sameName, sameType := cmp.Or(class.registered, class.Name) == name, baseType(class.Value) == v.Type(); {
		case sameName && sameType:
			return nil
		case sameName && !class.Yields || sameType:
			return fmt.Errorf("register %s %q: %s is already registered as %q",
				r.kind, name, baseType(class.Value), cmp.Or(class.registered, class.Name))
		}
	}
	r.classes = append(r.classes, Class[T]{Value: prototype, Name: name[strings.LastIndex(name, ">")+1:], registered: name})
	return nil
}

// Classes lists the classes in the order of their adding.
func (r *Registry[T]) Classes() []Class[T] {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Clip(r.classes)
}

// ClassOf finds the class of a value.
func (r *Registry[T]) ClassOf(value T) (Class[T], bool) {
	t := baseType(value)
	for _, class := range r.Classes() {
		if baseType(class.Value) == t && (!class.Function || any(class.Value) == any(value)) {
			return class, true
		}
	}
	return Class[T]{}, false
}

// Encode returns {module, class_name, config, registered_name} as a [Dict], or
// the name of a function.
func (r *Registry[T]) Encode(value T) (any, error) { return r.encode(value, 0) }

func (r *Registry[T]) encode(value T, depth int) (any, error) {
	class, ok := r.ClassOf(value)
	if !ok {
		return nil, fmt.Errorf("the %s %T cannot be saved until it is given to Register", r.kind, value)
	}
	if class.Function {
		return class.Name, nil
	}
	var config Dict
	var err error
	if class.Encode != nil {
		config, err = class.Encode(value)
	} else {
		config, err = encodeStruct(reflect.ValueOf(value), depth)
	}
	if errors.Is(err, errTooDeep) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s %s: %w", r.kind, class.Name, err)
	}
	object := Dict{"module": class.Module, "class_name": class.Name, "config": config, "registered_name": nil}
	if class.registered != "" {
		object["module"], object["registered_name"] = nil, class.registered
	}
	return object, nil
}

// Decode makes a value from a bare name, or from an object with class_name and
// config. Other keys of the object are left to the caller.
func (r *Registry[T]) Decode(value any) (T, error) {
	var zero T
	name, registered, config, ok := describe(value)
	if !ok {
		return zero, fmt.Errorf("expected the name or config of the %s, got %s", r.kind, Show(value))
	}
	classes := r.Classes()
	if isUsers(value) {
		classes = slices.DeleteFunc(slices.Clone(classes), func(c Class[T]) bool { return c.registered == "" })
	}
	class, ok := find(classes, name, registered)
	if !ok {
		return zero, r.unknown(cmp.Or(registered, name))
	}
	decoded, err := class.decode(config)
	if err != nil {
		return zero, fmt.Errorf("%s %s: %w", r.kind, class.Name, err)
	}
	return decoded, nil
}

func (c Class[T]) decode(config Dict) (T, error) {
	switch {
	case c.Decode != nil:
		return c.Decode(config)
	case c.Function && len(config) > 0:
		return c.Value, fmt.Errorf("expected no settings, got %s", Show(config))
	case c.Function:
		return c.Value, nil
	}
	whole, inner := shallowCopy(reflect.ValueOf(c.Value))
	err := decodeStruct(config, inner)
	return whole.Interface().(T), err
}

// BareName returns the name in a string or in Keras's object for a function.
func BareName(value any) (string, bool) {
	if object, ok := value.(Dict); ok && object["class_name"] == "function" {
		value = object["config"]
	}
	name, ok := value.(string)
	return name, ok
}

func describe(value any) (name, registered string, config Dict, ok bool) {
	if name, ok := BareName(value); ok {
		return name, "", Dict{}, true
	}
	object, _ := value.(Dict)
	name, ok = object["class_name"].(string)
	registered, _ = object["registered_name"].(string)
	config, hasConfig := object["config"].(Dict)
	if !hasConfig {
		config, ok = Dict{}, ok && object["config"] == nil
	}
	return name, registered, config, ok
}

// UsersClass returns the keys by which an entry says that its class is none of Keras's.
func UsersClass(name string) Dict {
	return Dict{"module": nil, "class_name": name, "registered_name": name}
}

func isUsers(value any) bool {
	object, _ := value.(Dict)
	_, hasModule := object["module"]
	root, _, _ := strings.Cut(Text(object, "module"), ".")
	_, isFunction := BareName(value) // which has the module "builtins", whoever wrote it
	return hasModule && !isFunction && Text(object, "registered_name") != "" && !slices.Contains([]string{"keras", "tf_keras", "tensorflow"}, root)
}

func find[T any](classes []Class[T], name, registered string) (Class[T], bool) {
	// Keras 2 gives its own optimizers the package "Custom".
	plain := strings.TrimPrefix(name, "Custom>")
	// A class from a user's package is not the built-in one of the same name.
	builtIn := !strings.Contains(strings.TrimPrefix(registered, "Custom>"), ">")
	for _, matches := range []func(Class[T]) bool{
		func(c Class[T]) bool { return c.registered == cmp.Or(registered, name) },
		func(c Class[T]) bool { return c.Name == plain && (builtIn || c.registered == plain) },
		func(c Class[T]) bool {
			spelled := func(s string) bool { return fold(s) == fold(plain) }
			return builtIn && (spelled(c.Name) || slices.ContainsFunc(c.Aliases, spelled))
		},
	} {
		if i := slices.IndexFunc(classes, matches); i >= 0 && name != "" {
			return classes[i], true
		}
	}
	return Class[T]{}, false
}

func (r *Registry[T]) unknown(name string) error {
	if name == "__lambda__" || name == "<lambda>" {
		return fmt.Errorf("the %s is a Python lambda, which cannot run here%w", r.kind, advice.New("; write it in Go", ""))
	}
	near := "the nearest names are " + strings.Join(nearest(name, xslices.Map(r.Classes(), func(c Class[T]) string { return c.Name })), ", ")
	if class, ok := find(r.Classes(), name, ""); ok {
		near = "it is not Keras's " + class.Name + ", but the model's own of that name"
	}
	if r.kind == "layer" {
		return fmt.Errorf("unknown layer %.100q\n%s\nexport a SavedModel from Python, or %w", name, near,
			advice.New("write its twin in Go and give that to layers.Register", "register a twin of the layer in a Go program"))
	}
	return fmt.Errorf("unknown %s %.100q (%s)%w", r.kind, name, near, advice.New("; write it in Go and give it to Register", ""))
}

func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func baseType(value any) reflect.Type {
	t := reflect.TypeOf(value)
	if t != nil && t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// SnakeName returns the name of a value's type as Keras would make it into an
// object's name: "MeanIoU" gives "mean_io_u".
func SnakeName(value any) string {
	if value == nil {
		return ""
	}
	return naming.SnakeCase(baseType(value).Name())
}
