package tokenizers

// A finder appends the matches of a pattern, in order and without overlap. It may use the view.
type finder func(dst []interval, text []char, v *view) []interval

func findClass(wanted class) finder {
	return func(dst []interval, text []char, _ *view) []interval {
		for i, c := range text {
			if wanted.has(c.r) {
				dst = append(dst, interval{int32(i), int32(i + 1)})
			}
		}
		return dst
	}
}

func findChar(wanted rune) finder {
	return func(dst []interval, text []char, _ *view) []interval {
		for i, c := range text {
			if c.r == wanted {
				dst = append(dst, interval{int32(i), int32(i + 1)})
			}
		}
		return dst
	}
}

func findChunks(length int) finder {
	return func(dst []interval, text []char, _ *view) []interval {
		for start, end := 0, 0; start < len(text); start = end {
			end = start + min(length, len(text)-start)
			dst = append(dst, interval{int32(start), int32(end)})
		}
		return dst
	}
}

// endOfRun returns the end of the run of characters that agree with text[start] in the given properties.
func endOfRun(text []char, start int, properties class) int {
	kind, end := classOf(text[start].r)&properties, start+1
	for end < len(text) && classOf(text[end].r)&properties == kind {
		end++
	}
	return end
}

// findBERTWords finds each punctuation mark, and each run of anything else but spaces.
func findBERTWords(dst []interval, text []char, _ *view) []interval {
	for start, end := 0, 0; start < len(text); start = end {
		class := classOf(text[start].r)
		if end = start + 1; class&isPunctuation == 0 {
			end = endOfRun(text, start, isSpace|isPunctuation)
		}
		if class&isSpace == 0 {
			dst = append(dst, interval{int32(start), int32(end)})
		}
	}
	return dst
}

// findWordsAndSymbols matches \w+|[^\w\s]+.
func findWordsAndSymbols(dst []interval, text []char, _ *view) []interval {
	for start, end := 0, 0; start < len(text); start = end {
		if end = endOfRun(text, start, isSpace|isWord); !isSpace.has(text[start].r) {
			dst = append(dst, interval{int32(start), int32(end)})
		}
	}
	return dst
}

// findGPT2Words finds English contractions, and runs of letters, of numbers, of
// spaces and of the rest. A run of spaces leaves its last one to the next word.
func findGPT2Words(dst []interval, text []char, _ *view) []interval {
	const kinds = isSpace | isLetter | isNumber
	for start, end := 0, 0; start < len(text); start = end {
		switch size := contractionSize(text[start:]); {
		case size > 0:
			end = start + size
		case text[start].r == ' ' && start+1 < len(text) && !isSpace.has(text[start+1].r):
			end = endOfRun(text, start+1, kinds)
		default:
			end = endOfRun(text, start, kinds)
			if isSpace.has(text[start].r) && end < len(text) && end-start > 1 {
				end--
			}
		}
		dst = append(dst, interval{int32(start), int32(end)})
	}
	return dst
}

func contractionSize(text []char) int {
	if len(text) < 2 || text[0].r != '\'' {
		return 0
	}
	switch second := text[1].r; {
	case second == 's' || second == 't' || second == 'm' || second == 'd':
		return 2
	case len(text) > 2 && ((second == 'r' || second == 'v') && text[2].r == 'e' || second == 'l' && text[2].r == 'l'):
		return 3
	}
	return 0
}
