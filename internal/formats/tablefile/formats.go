package tablefile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/csvtable"
	"github.com/tfgopher/tfgopher/internal/formats/jsontable"
	"github.com/tfgopher/tfgopher/internal/formats/parquettable"
	"github.com/tfgopher/tfgopher/internal/formats/table"
)

const anyTable filecheck.Format = "a table in CSV, JSON Lines or Parquet"

const byteOrderMark = "\ufeff"

// A pass reads the file once.
type pass struct {
	table.Reader
	fraction func() float64
}

// findFormat returns the function that starts a pass.
func (s *Source) findFormat(ctx context.Context) (func() (pass, error), error) {
	if parquettable.Detect(filecheck.Head(s.file)) {
		file, err := parquettable.Open(s.path, s.file, s.size, s.options.Decimal)
		return func() (pass, error) {
			r := file.NewReader()
			return pass{r, r.Fraction}, nil
		}, err
	}
	first, err := s.openText()
	if err != nil {
		return nil, err
	}
	head, _ := first.Peek(filecheck.HeadSize)
	s.marked = first.marked
	newReader := s.newCSVReader
	switch {
	case filecheck.Detect(head) == filecheck.Zip || filecheck.Detect(head) == filecheck.Office:
		return nil, fmt.Errorf("%w; save a workbook's sheet as CSV, or unpack an archive", filecheck.Explain(s.path, head, anyTable, errors.ErrUnsupported))
	case len(head) == 0:
		return nil, filecheck.Explain(s.path, nil, anyTable, io.EOF)
	case jsontable.Detect(head) || FormatOf(s.path) == JSONLines || FormatOf(s.path) == JSON:
		layout, err := jsontable.Scan(ctx, s.path, first, s.options.Decimal)
		if err != nil {
			return nil, err
		}
		newReader = func(r io.Reader) (table.Reader, error) { return layout.NewReader(r), nil }
	}
	return func() (pass, error) {
		t, err := s.openText()
		if err != nil {
			return pass{}, err
		}
		r, err := newReader(t)
		return pass{r, t.fraction}, err
	}, nil
}

func (s *Source) newCSVReader(text io.Reader) (table.Reader, error) {
	o := s.options
	r, err := csvtable.NewReader(s.path, text, csvtable.Options{
		Separator: o.Separator, Decimal: o.Decimal, NoHeader: o.NoHeader, FirstLine: o.FirstLine, KeepRepeatedHeaders: true,
	})
	if err != nil {
		return nil, withEncodingHint(err)
	}
	return newSheet(r, s.note), nil
}

func withEncodingHint(err error) error {
	if errors.Is(err, csvtable.ErrEncoding) {
		return fmt.Errorf("%w, or %w", err, advice.New("set the encoding, such as windows-1252", "name its encoding, as in --encoding windows-1252"))
	}
	return err
}

// text is the content of a file, unpacked and in UTF-8.
type text struct {
	*bufio.Reader
	fraction func() float64
	marked   bool // It started with a byte order mark.
}

func (s *Source) openText() (text, error) {
	file := io.NewSectionReader(s.file, 0, s.size)
	content, err := csvtable.Unpack(file)
	if err != nil {
		return text{}, filecheck.Explain(s.path, filecheck.Head(s.file), filecheck.Gzip, err)
	}
	var decoder transform.Transformer = transform.Nop
	if s.options.Encoding != "" {
		encoding, err := htmlindex.Get(s.options.Encoding)
		if err != nil {
			return text{}, fmt.Errorf("%s: there is no encoding %q; give a name such as windows-1252, latin1, shift_jis or gbk", s.path, s.options.Encoding)
		}
		decoder = encoding.NewDecoder()
	}
	head, _ := content.Peek(len(byteOrderMark))
	marked := bytes.Equal(head, []byte(byteOrderMark))
	return text{bufio.NewReader(transform.NewReader(content, unicode.BOMOverride(decoder))), func() float64 {
		read, _ := file.Seek(0, io.SeekCurrent)
		return float64(read) / float64(max(s.size, 1))
	}, marked}, nil
}
