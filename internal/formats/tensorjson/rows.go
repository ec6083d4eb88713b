package tensorjson

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/tf"
)

// RowRulesAttachment names the file by which a model asks for [RowRules].
const RowRulesAttachment = "row_requests.json"

const rowRulesVersion = 1

// RowRules are for a model whose inputs are the columns of a table, each a vector of float32 or of strings.
// Null and a missing key are then a missing value: NaN, or the empty string. A value may have the other type,
// as a table's cells may: a code can be a number, a number can be quoted, and true and false are 1 and 0, or words.
type RowRules struct {
	Version int `json:"version"`
	// Ignored are further keys that an instance may have. Any other is an error, since it may be a misspelled column.
	Ignored []string `json:"ignored,omitempty"`
}

// Encode returns the content of the attachment.
func (r RowRules) Encode() []byte {
	r.Version = rowRulesVersion
	content, _ := json.Marshal(r) // Strings and numbers always have a form.
	return content
}

// RowRulesOf returns the rules that a model asks for, or nil.
func RowRulesOf(attachment func(name string) ([]byte, bool)) (*RowRules, error) {
	content, ok := attachment(RowRulesAttachment)
	if !ok {
		return nil, nil
	}
	rules := &RowRules{}
	if err := json.Unmarshal(content, rules); err != nil || rules.Version != rowRulesVersion {
		return nil, fmt.Errorf("the model's %s is damaged, or of another version than %d", RowRulesAttachment, rowRulesVersion)
	}
	return rules, nil
}

func (r *RowRules) ignores(key []byte) bool {
	return r != nil && slices.Contains(r.Ignored, string(key))
}

// takesCells reports whether the rules for rows apply to the column.
func (c *column) takesCells() bool {
	return c.scanner.options.Rows != nil && (c.DType == tf.Float32 || c.DType == tf.String) && c.spec.Shape.Rank() == 1
}

// foreignCell reads a value that is null, or not of the column's type. It reports false, and reads nothing, at any other.
func (c *column) foreignCell() (bool, error) {
	s := c.scanner
	next := s.peek()
	start := s.at
	switch {
	case s.takeWord("null"):
		return true, c.appendCell("", math.NaN())
	case s.takeWord("true"):
		return true, c.appendCell("true", 1)
	case s.takeWord("false"):
		return true, c.appendCell("false", 0)
	case c.DType == tf.String && next != '"' && next != '{':
		if _, ok := s.number(); ok {
			return true, c.appendCell(string(s.text[start:s.at]), 0)
		}
	case c.DType == tf.Float32 && next == '"':
		text, err := s.quoted()
		cell := string(bytes.TrimSpace(text))
		if err == nil && table.IsMissing(cell) {
			return true, c.appendCell("", math.NaN())
		}
		if x, notNumber := strconv.ParseFloat(cell, 32); err == nil && notNumber == nil && !strings.ContainsAny(cell, "xX_") {
			return true, c.appendCell("", x)
		}
	}
	s.at = start
	return false, nil
}

// appendCell adds whichever of a text and a number the column takes.
func (c *column) appendCell(text string, x float64) error {
	if c.DType == tf.String {
		c.Data = append(binary.AppendUvarint(c.Data, uint64(len(text))), text...)
		return c.scanner.spend(len(text) + StringOverhead)
	}
	c.Data = binary.LittleEndian.AppendUint32(c.Data, math.Float32bits(float32(x)))
	return c.scanner.spend(c.size)
}

// fillMissing gives a column that a request's object lacks its missing values: one for an instance, and
// in columnar form as many as another column has. It reports false if it may not.
func (p *predictParser) fillMissing(c *column) (bool, error) {
	count := 1
	if !c.takesCells() || len(c.Shape) > 0 {
		return false, nil
	}
	if p.Format == Columnar {
		other := slices.IndexFunc(p.columns, func(other column) bool { return len(other.Shape) == 1 })
		if other < 0 {
			return false, nil
		}
		count = p.columns[other].Shape[0]
		c.Shape = tf.Shape{count}
	}
	c.reads, c.ranked = c.reads+1, true
	for range count {
		if err := c.appendCell("", math.NaN()); err != nil {
			return true, err
		}
	}
	return true, nil
}
