package tokenizers

import (
	"encoding/json"
	"fmt"
)

// maxSteps bounds each of a file's lists of components, with those nested in it.
const maxSteps = 64

// A component is a normalizer, pre-tokenizer, post-processor or decoder of a
// tokenizer.json. It has the settings of all types.
type component struct {
	Type string `json:"type"`

	// The parts of a Sequence.
	Normalizers   []*component `json:"normalizers"`
	PreTokenizers []*component `json:"pretokenizers"`
	Processors    []*component `json:"processors"`
	Decoders      []*component `json:"decoders"`

	CleanText    *bool  `json:"clean_text"`
	ChineseChars *bool  `json:"handle_chinese_chars"`
	StripAccents *bool  `json:"strip_accents"`
	Lowercase    *bool  `json:"lowercase"`
	StripLeft    bool   `json:"strip_left"`
	StripRight   bool   `json:"strip_right"`
	Prepend      string `json:"prepend"`
	CharsMap     []byte `json:"precompiled_charsmap"`

	Pattern  struct{ String, Regex *string } `json:"pattern"`
	Content  string                          `json:"content"`
	Behavior string                          `json:"behavior"`
	Invert   bool                            `json:"invert"`

	PrefixSpace      *bool  `json:"add_prefix_space"`
	TrimOffsets      *bool  `json:"trim_offsets"`
	UseRegex         *bool  `json:"use_regex"`
	Replacement      string `json:"replacement"`
	PrependScheme    string `json:"prepend_scheme"`
	Split            *bool  `json:"split"`
	Delimiter        string `json:"delimiter"`
	IndividualDigits bool   `json:"individual_digits"`
	Length           *int   `json:"length"`

	Single        []slotJSON                       `json:"single"`
	Pair          []slotJSON                       `json:"pair"`
	SpecialTokens map[string]struct{ IDs []int32 } `json:"special_tokens"`
	Cls           tokenWithID                      `json:"cls"`
	Sep           tokenWithID                      `json:"sep"`

	Prefix  *string `json:"prefix"`
	Suffix  *string `json:"suffix"`
	Cleanup *bool   `json:"cleanup"`
	Start   int     `json:"start"`
	Stop    int     `json:"stop"`
}

// A tokenWithID is ["token", id], of which only the id matters.
type tokenWithID int32

func (id *tokenWithID) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{new(string), (*int32)(id)})
}

// eachStep calls add for each component, in order, with sequences unpacked.
func (c *component) eachStep(add func(*component) error) error {
	steps := 0
	var walk func(c *component) error
	walk = func(c *component) error {
		if steps++; steps > maxSteps {
			return fmt.Errorf("a Sequence is over the limit of %d components", maxSteps)
		}
		if c == nil {
			return nil
		}
		if c.Type != "Sequence" {
			return add(c)
		}
		for _, parts := range [][]*component{c.Normalizers, c.PreTokenizers, c.Processors, c.Decoders} {
			for _, part := range parts {
				if err := walk(part); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return walk(c)
}

// oneChar reads a setting that is a single character.
func (c *component) oneChar(setting, value string) (rune, error) {
	if runes := []rune(value); len(runes) == 1 {
		return runes[0], nil
	}
	return 0, fmt.Errorf("the %s of %s is %.40q, and must be one character", setting, c.Type, value)
}

// prependScheme says where Metaspace puts a space before the text: always, first or never.
func (c *component) prependScheme() (string, error) {
	switch {
	case !valueOr(c.PrefixSpace, true):
		return "never", nil
	case c.PrependScheme == "":
		return "always", nil
	case c.PrependScheme == "always" || c.PrependScheme == "first" || c.PrependScheme == "never":
		return c.PrependScheme, nil
	}
	return "", unsupported("prepend_scheme", c.PrependScheme, "always, first and never")
}

func unsupported(what, name, supported string) error {
	return fmt.Errorf("the %s %.60q is not supported; there are %s", what, name, supported)
}
