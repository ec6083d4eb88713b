package tokenizers

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

// A vocabularyJSON is {"token": id, …}, or Unigram's [["token", score], …].
// Reflection would make it most of the time that a model takes to load.
type vocabularyJSON struct {
	vocabulary
	scores []float64
}

func (v *vocabularyJSON) UnmarshalJSON(data []byte) error {
	*v = vocabularyJSON{}
	scored := data[0] == '['
	if !scored && data[0] != '{' {
		return errors.New("the vocabulary is neither an object nor a list")
	}
	v.entries = make([]entry, 0, min(bytes.Count(data, []byte(","))+1, maxTokens))
	for values := jsonValues(data); values.more(); {
		token, isText := values.next()
		number, numberIsText := values.next()
		id, score, err := len(v.entries), 0.0, error(nil)
		if scored {
			score, err = parseScore(number)
			v.scores = append(v.scores, score)
		} else {
			id, err = strconv.Atoi(string(number))
		}
		if err != nil || !isText || numberIsText {
			return fmt.Errorf("the vocabulary has %.40q and %.40q in place of a token and its number", token, number)
		}
		if err := v.add(token, id); err != nil {
			return err
		}
	}
	return nil
}

// parseScore rounds as the reference's parser does: first the digits, and then their
// quotient. That is often one bit off, which decides between two splits of equal score.
func parseScore(number []byte) (float64, error) {
	mantissa, exponent, scientific := bytes.Cut(bytes.ToLower(number), []byte("e"))
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(mantissa, []byte("-")), []byte("."))
	digits, err := strconv.ParseUint(string(whole)+string(fraction), 10, 64)
	places := len(fraction)
	if scientific {
		power, _ := strconv.Atoi(string(exponent))
		places -= power
	}
	if err != nil || places < 0 || places > 22 {
		return strconv.ParseFloat(string(number), 64)
	}
	score := float64(digits) / math.Pow10(places)
	if number[0] == '-' {
		score = -score
	}
	return score, nil
}

// mergesJSON is ["left right", …] or [["left", "right"], …], as its halves in turn.
type mergesJSON struct {
	text  []byte
	ends  []int32
	given bool
}

func (m *mergesJSON) UnmarshalJSON(data []byte) error {
	*m = mergesJSON{given: true}
	if data[0] != '[' {
		return errors.New("the merges are not a list")
	}
	paired := bytes.HasPrefix(bytes.TrimSpace(data[1:]), []byte("["))
	for values := jsonValues(data); values.more(); {
		left, ok := values.next()
		var right []byte
		if ok && paired {
			right, ok = values.next()
		} else if ok {
			left, right, ok = bytes.Cut(left, []byte(" "))
		}
		if err := m.add(left, right, ok); err != nil {
			return err
		}
	}
	return nil
}

func (m *mergesJSON) add(left, right []byte, isPair bool) error {
	if !isPair {
		return fmt.Errorf("the merge %.40q is not a pair of tokens", left)
	}
	m.text = append(append(m.text, left...), right...)
	m.ends = append(m.ends, int32(len(m.text)-len(right)), int32(len(m.text)))
	return nil
}

// jsonValues is the rest of a valid JSON text, read as a flat run of strings and other scalars.
type jsonValues []byte

var isJSONPunctuation = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, ',': true, ':': true, '[': true, ']': true, '{': true, '}': true}

func (v *jsonValues) more() bool {
	rest := *v
	for len(rest) > 0 && isJSONPunctuation[rest[0]] {
		rest = rest[1:]
	}
	*v = rest
	return len(rest) > 0
}

func (v *jsonValues) next() (value []byte, isText bool) {
	if !v.more() {
		return nil, false
	}
	rest, end, escaped := *v, 1, false
	if rest[0] != '"' {
		for end < len(rest) && !isJSONPunctuation[rest[end]] {
			end++
		}
		*v = rest[end:]
		return rest[:end], false
	}
	for ; rest[end] != '"'; end++ {
		if rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	if *v = rest[end+1:]; !escaped && utf8.Valid(rest[1:end]) {
		return rest[1:end], true
	}
	var text string
	err := json.Unmarshal(rest[:end+1], &text)
	return []byte(text), err == nil
}
