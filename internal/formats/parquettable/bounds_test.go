package parquettable

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

func TestAPageCannotClaimTooMuch(t *testing.T) {
	many := format.PageHeader{}
	many.DataPageHeader.V.NumValues, many.DataPageHeader.Valid = maxPageValues+1, true
	for _, c := range []struct {
		page format.PageHeader
		want string
	}{
		{format.PageHeader{UncompressedPageSize: maxPageBytes + 1}, "the limit is 33554432 in 268435456"},
		{many, "the limit is 33554432 in 268435456"},
		{format.PageHeader{CompressedPageSize: 1000}, "does not fit"},
		{format.PageHeader{CompressedPageSize: -3}, "does not fit"},
	} {
		chunk, err := thrift.Marshal(new(thrift.CompactProtocol), &c.page)
		if err == nil {
			err = checkChunk(io.NewSectionReader(bytes.NewReader(chunk), 0, int64(len(chunk))), bufio.NewReader(nil))
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.page, err, c.want)
		}
	}
}

func TestAPageCannotUnpackToMoreThanItClaims(t *testing.T) {
	content := bytes.Repeat([]byte("ab"), 1000)
	for _, codec := range boundedCodecs {
		packed, err := codec.Encode(nil, content)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := codec.Decode(make([]byte, len(content)), packed); err != nil || !bytes.Equal(got, content) {
			t.Errorf("%v: got %d bytes, %v", codec, len(got), err)
		}
		if _, err := codec.Decode(make([]byte, len(content)-1), packed); err == nil {
			t.Errorf("%v unpacked past its page", codec)
		}
	}
}
