package tokenizers

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// A decoder is one step from tokens back to text. It may change its argument.
type decoder func(tokens []string) []string

// Decode returns the text that the ids stand for, without special tokens. What
// the tokenizer normalized away, such as case, does not come back.
func (t *Tokenizer) Decode(ids []int32) (string, error) {
	if !t.loaded() {
		return "", errNotLoaded
	}
	tokens, size := make([]string, 0, len(ids)), 0
	for _, id := range ids {
		token, ok := t.Token(id)
		if !ok {
			return "", fmt.Errorf("tokenizers: no token has the id %d", id)
		}
		added := &t.pipeline.added
		if same, ok := added.ids[token]; ok && added.byID[same].Special {
			continue
		}
		token = cmp.Or(added.byID[id].text, token)
		tokens, size = append(tokens, token), size+len(token)+1
	}
	if t.decoders == nil {
		return strings.Join(tokens, " "), nil
	}
	for _, decode := range t.decoders {
		tokens = decode(tokens)
		grown := 0
		for _, token := range tokens {
			grown += len(token)
		}
		if grown > maxGrowth*size {
			return "", fmt.Errorf("tokenizers: %w", errOvergrown)
		}
	}
	return strings.Join(tokens, ""), nil
}

// eachToken makes a decoder of a change to one token, which is told its position and their number.
func eachToken(change func(token string, i, n int) string) decoder {
	return func(tokens []string) []string {
		for i, token := range tokens {
			tokens[i] = change(token, i, len(tokens))
		}
		return tokens
	}
}

func newDecoder(c *component) (decoder, error) {
	switch c.Type {
	case "WordPiece":
		return eachToken(c.joinWordPiece), nil
	case "ByteLevel":
		return joinBytes, nil
	case "ByteFallback":
		return joinByteTokens, nil
	case "Fuse":
		return func(tokens []string) []string { return []string{strings.Join(tokens, "")} }, nil
	case "Metaspace":
		scheme, err := c.prependScheme()
		return eachToken(func(token string, i, _ int) string {
			return replaceBySpace(token, c.Replacement, i > 0 || scheme == "never")
		}), err
	case "BPEDecoder":
		return eachToken(func(token string, i, n int) string { return replaceBySpace(token, valueOr(c.Suffix, "</w>"), i < n-1) }), nil
	case "Strip":
		_, err := c.oneChar("content", c.Content)
		return eachToken(c.stripToken), err
	case "Replace":
		pattern, err := newPattern(c)
		if err == nil && len(c.Content) > maxGrowth {
			err = errOvergrown
		}
		return eachToken(func(token string, _, _ int) string {
			var out strings.Builder
			done := 0
			pattern.each(token, func(start, end int) {
				out.WriteString(token[done:start] + c.Content)
				done = end
			})
			return out.String() + token[done:]
		}), err
	}
	return nil, unsupported("decoder", c.Type, "WordPiece, ByteLevel, ByteFallback, Fuse, Metaspace, BPEDecoder, Strip and Replace")
}

func replaceBySpace(token, mark string, keepSpace bool) string {
	if keepSpace {
		return strings.ReplaceAll(token, mark, " ")
	}
	return strings.ReplaceAll(token, mark, "")
}

var englishSpacing = strings.NewReplacer(
	" .", ".", " ?", "?", " !", "!", " ,", ",", " ' ", "'", " n't", "n't", " 'm", "'m", " do not", " don't", " 's", "'s", " 've", "'ve", " 're", "'re")

func (c *component) joinWordPiece(token string, i, _ int) string {
	if rest, continues := strings.CutPrefix(token, valueOr(c.Prefix, "##")); i > 0 && continues {
		token = rest
	} else if i > 0 {
		token = " " + token
	}
	if valueOr(c.Cleanup, true) {
		return englishSpacing.Replace(token)
	}
	return token
}

func (c *component) stripToken(token string, _, _ int) string {
	for n := 0; n < c.Start && strings.HasPrefix(token, c.Content); n++ {
		token = token[len(c.Content):]
	}
	for n := 0; n < c.Stop && strings.HasSuffix(token, c.Content); n++ {
		token = token[:len(token)-len(c.Content)]
	}
	return token
}

var charBytes = sync.OnceValue(func() map[rune]byte {
	bytes := map[rune]byte{}
	for b, r := range byteChars {
		bytes[r] = byte(b)
	}
	return bytes
})

// joinBytes undoes spellBytes. A token with other characters is an added one, and stays.
func joinBytes(tokens []string) []string {
	var text []byte
	for _, token := range tokens {
		start := len(text)
		for _, r := range token {
			b, ok := charBytes()[r]
			if !ok {
				text = append(text[:start], token...)
				break
			}
			text = append(text, b)
		}
	}
	valid, _ := unicode.UTF8.NewDecoder().Bytes(text) // It replaces what is invalid, and so cannot fail.
	return []string{string(valid)}
}

// joinByteTokens turns each run of tokens such as <0xE2> into its text.
func joinByteTokens(tokens []string) (joined []string) {
	var run []byte
	flush := func() {
		if !utf8.Valid(run) {
			joined = append(joined, strings.Repeat("\uFFFD", len(run)))
		} else if len(run) > 0 {
			joined = append(joined, string(run))
		}
		run = run[:0]
	}
	for _, token := range tokens {
		if len(token) == 6 && token[:3] == "<0x" && token[5] == '>' {
			if b, err := strconv.ParseUint(token[3:5], 16, 8); err == nil {
				run = append(run, byte(b))
				continue
			}
		}
		flush()
		joined = append(joined, token)
	}
	flush()
	return joined
}
