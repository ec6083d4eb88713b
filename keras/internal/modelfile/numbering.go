package modelfile

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// keras2Layers is where Keras 2.12 to 2.14 keep the layers of a Sequential or a Functional.
const keras2Layers = "_layer_checkpoint_dependencies"

// keyOf evens out how versions and systems spell the path of a layer.
func keyOf(path string) string { return strings.ReplaceAll(assetKey(path), "/_", "/") }

// assetKey is like keyOf for a path that may end in names of the layer's own choice.
func assetKey(path string) string {
	path = strings.ReplaceAll("/"+strings.TrimPrefix(path, "/"), `\`, "/")
	return strings.ReplaceAll(path, "/"+keras2Layers+"/", "/layers/")
}

var numberedName = regexp.MustCompile(`^(.+)_([0-9]{1,9})$`)

// closeGaps numbers the layers of each class in each list from zero up, in the order that the
// file has them. Keras 2 leaves gaps, and each version others: 2.12 and 2.13 count a layer
// twice if it has weights. But it gives every layer a group, so the order is enough.
func (f *File) closeGaps() {
	numbers := map[string][]int{} // by the key of the list, and the class
	for key := range f.groups {
		if class, number, listed := splitNumber(key); listed {
			numbers[class] = append(numbers[class], number)
		}
	}
	for _, list := range numbers {
		slices.Sort(list)
	}
	renumber := func(key string) string {
		var old string
		parts := strings.Split(key, "/")
		for i := 1; i < len(parts); i++ {
			old += "/" + parts[i]
			class, number, _ := splitNumber(old)
			if rank, found := slices.BinarySearch(numbers[class], number); found {
				if parts[i] = path.Base(class); rank > 0 {
					parts[i] += "_" + strconv.Itoa(rank)
				}
			}
		}
		return strings.Join(parts, "/")
	}
	f.groups, f.assets, f.gapless = withKeys(f.groups, renumber), withKeys(f.assets, renumber), true
}

// splitNumber takes the number off a key such as "/layers/dense_2", and reports whether it is that of a model's layer.
func splitNumber(key string) (class string, number int, listed bool) {
	if parts := numberedName.FindStringSubmatch(key); parts != nil {
		key = parts[1]
		number, _ = strconv.Atoi(parts[2]) // the pattern has checked it
	}
	return key, number, strings.HasSuffix(path.Dir(key), "/layers")
}

func withKeys[V any](old map[string]V, change func(string) string) map[string]V {
	changed := make(map[string]V, len(old))
	for key, value := range old {
		changed[change(key)] = value
	}
	return changed
}
