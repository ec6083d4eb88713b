package layers

import (
	"reflect"

	"github.com/tfgopher/tfgopher/keras/internal/config"
)

// settingsOf returns the tagged fields of a layer.
func settingsOf(layer Layer) (settings []reflect.Value) {
	v := reflect.ValueOf(layer).Elem()
	for _, field := range reflect.VisibleFields(v.Type()) {
		if _, tagged := field.Tag.Lookup("keras"); !tagged || !field.IsExported() {
			continue
		}
		if setting, err := v.FieldByIndexErr(field.Index); err == nil {
			settings = append(settings, setting)
		}
	}
	return settings
}

// fillDefaults checks the settings against their tags and writes the defaults
// of the tags into the zero ones, so that Build and Call need do neither.
func fillDefaults(layer Layer) error {
	if reflect.TypeOf(layer).Kind() != reflect.Pointer {
		return invalid("a layer must be a pointer to a struct, got a %T", layer)
	}
	resolved, err := config.Resolve(layer)
	if err != nil {
		return invalid("%v", err)
	}
	filled := settingsOf(resolved)
	for i, setting := range settingsOf(layer) {
		if setting.IsZero() && !filled[i].IsZero() {
			setting.Set(filled[i])
		}
	}
	return nil
}

func shallowCopy(layer Layer) Layer {
	copied := reflect.New(reflect.TypeOf(layer).Elem())
	copied.Elem().Set(reflect.ValueOf(layer).Elem())
	return copied.Interface().(Layer)
}

// freezeSettings returns the value that the layer's later calls run on. For a layer of
// this package it is a copy, so that its settings are read once. Such a layer
// keeps whatever changes after Build behind a pointer.
func freezeSettings(layer Layer) Layer {
	if reflect.TypeOf(layer).Elem().PkgPath() != reflect.TypeFor[Base]().PkgPath() {
		return layer
	}
	copied := shallowCopy(layer)
	for _, setting := range settingsOf(copied) {
		switch {
		case setting.IsZero():
		case setting.Kind() == reflect.Slice:
			setting.Set(reflect.AppendSlice(reflect.MakeSlice(setting.Type(), 0, setting.Len()), setting))
		case setting.Kind() == reflect.Pointer && setting.Elem().Kind() != reflect.Struct:
			value := reflect.New(setting.Type().Elem())
			value.Elem().Set(setting.Elem())
			setting.Set(value)
		}
	}
	return copied
}

// inEffect returns a layer whose fields are the settings that calls now use.
func inEffect(layer Layer) Layer {
	base := layer.base()
	made := base.built()
	if made == nil || made.effective == made.owner {
		return layer
	}
	current := shallowCopy(made.effective)
	current.base().Name, current.base().Frozen, current.base().Policy = base.Name, base.Frozen, base.Policy
	return current
}

// settingsAs returns a T with the values of those of a layer's own fields that it has too.
func settingsAs[T any](layer Layer) *T {
	settings := new(T)
	to, from := reflect.ValueOf(settings).Elem(), reflect.ValueOf(layer).Elem()
	for field, value := range to.Fields() {
		if source := from.FieldByName(field.Name); field.IsExported() && !field.Anonymous && source.IsValid() {
			value.Set(source)
		}
	}
	return settings
}
