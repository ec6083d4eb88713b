package tokenizers

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// An addedToken is found in the text before the model sees it.
type addedToken struct {
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"` // not within a word
	StripLeft  bool   `json:"lstrip"`      // takes the spaces before it
	StripRight bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"` // is looked for in the normalized text
	Special    bool   `json:"special"`

	text string // Content, normalized if it is to be
}

// UnmarshalJSON also takes a bare string, as a config's special tokens may be.
func (a *addedToken) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &a.Content)
	}
	type fields addedToken
	return json.Unmarshal(data, (*fields)(a))
}

// addedTokens are a tokenizer's, by id and by content.
type addedTokens struct {
	byID            map[int32]addedToken
	ids             map[string]int32
	nextID          int32
	raw, normalized addedFinder
}

// addToken numbers tokens as the reference does, whatever id a file gives: a new one gets the next.
func (p *pipeline) addToken(token addedToken) {
	if token.Content == "" {
		return
	}
	id, known := p.id(token.Content)
	if !known {
		id = p.added.nextID
		p.added.nextID++
	}
	p.added.byID[id], p.added.ids[token.Content] = token, id
}

// indexAddedTokens needs the normalizers, and comes after the last addToken.
func (p *pipeline) indexAddedTokens() error {
	e := p.newEncoder()
	longest := 0
	for _, id := range slices.Sorted(maps.Keys(p.added.byID)) {
		token, finder := p.added.byID[id], &p.added.raw
		if token.text = token.Content; token.Normalized {
			e.text = token.Content
			chars, err := e.normalize(0, len(token.Content))
			if err != nil {
				return err
			}
			token.text, finder = strings.Clone(e.view.of(chars)), &p.added.normalized
			longest = max(longest, len(chars))
		}
		if p.added.byID[id] = token; token.text == "" {
			continue
		}
		if err := finder.tokens.add([]byte(token.text), int(id)); err != nil {
			return err
		}
		finder.startsToken[token.text[0]] = true
	}
	p.reach += longest
	for _, finder := range []*addedFinder{&p.added.raw, &p.added.normalized} {
		finder.byID = p.added.byID
		finder.tokens.index()
	}
	return nil
}

// An addedFinder finds the leftmost added token, and of those the longest.
type addedFinder struct {
	tokens      vocabulary
	startsToken [256]bool
	byID        map[int32]addedToken
}

// An addedSearch goes through one text.
type addedSearch struct {
	finder *addedFinder
	text   string
	from   int // where the search goes on
	done   int // the end of the last token, with the spaces that it took
}

// next returns the next token and its bytes, or an empty interval at the end of the text.
func (s *addedSearch) next(matches *[]match) (id int32, start, end int) {
	text := s.text
	for start = s.from; start < len(text) && len(s.finder.tokens.entries) > 0; start++ {
		if !s.finder.startsToken[text[start]] {
			continue
		}
		if *matches = s.finder.tokens.appendMatches((*matches)[:0], "", text[start:]); len(*matches) == 0 {
			continue
		}
		longest := (*matches)[len(*matches)-1]
		token := s.finder.byID[longest.id]
		s.from = start + int(longest.size)
		first, last := start, s.from
		if token.StripLeft {
			first = max(first, s.done)
			first = s.done + len(strings.TrimRightFunc(text[s.done:first], isSpace.has))
		}
		if token.StripRight {
			last = len(text) - len(strings.TrimLeftFunc(text[max(last, s.done):], isSpace.has))
		}
		if first < last && (!token.SingleWord || !touchesWord(text, start, s.from)) {
			s.done = last
			return longest.id, first, last
		}
		start = s.from - 1
	}
	s.from = len(text)
	return 0, len(text), len(text)
}

func touchesWord(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	return isWord.has(before) || isWord.has(after)
}
