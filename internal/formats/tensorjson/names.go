package tensorjson

import "errors"

// InputNames returns the names that a predict request gives its inputs, or those of its first
// instance, up to 64. It returns none if they have no names, and leaves faults to [ParsePredict].
func InputNames(body []byte) (names []string) {
	const most = 64
	s, done := &scanner{text: body}, errors.New("done")
	_ = s.request(new(string), func(key string) error {
		if key != "instances" && key != "inputs" {
			return nil
		}
		if (key == "inputs" || s.take('[')) && s.atNamed() {
			_, _ = s.object(func(name []byte) error {
				if names = append(names, string(name)); len(names) == most {
					return done
				}
				return s.skip()
			})
		}
		return done
	})
	return names
}
