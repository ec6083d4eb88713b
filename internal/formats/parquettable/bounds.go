package parquettable

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// parquet-go allocates what a page claims to need, and lets it unpack to more. This file bounds both.

const (
	maxPageBytes  = 256 << 20
	maxPageValues = 32 << 20
)

func checkPages(file *parquet.File) error {
	buffered, unread := bufio.NewReaderSize(nil, 512), file.Size()
	for _, group := range file.Metadata().RowGroups {
		for _, column := range group.Columns {
			chunk := column.MetaData
			start, size := chunk.DataPageOffset, chunk.TotalCompressedSize
			if chunk.DictionaryPageOffset != 0 {
				start = chunk.DictionaryPageOffset
			}
			if unread -= size; start < 0 || size < 0 || size > file.Size()-start || unread < 0 {
				return fmt.Errorf("the file is damaged: column %.80q does not fit in it", chunk.PathInSchema)
			}
			if err := checkChunk(io.NewSectionReader(file, start, size), buffered); err != nil {
				return fmt.Errorf("column %.80q: %w", chunk.PathInSchema, err)
			}
		}
	}
	return nil
}

func checkChunk(chunk *io.SectionReader, buffered *bufio.Reader) error {
	for offset := int64(0); offset < chunk.Size(); {
		buffered.Reset(chunk)
		var page format.PageHeader
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(&page); err != nil {
			return fmt.Errorf("the file is damaged: %w", err)
		}
		offset, _ = chunk.Seek(int64(page.CompressedPageSize)-int64(buffered.Buffered()), io.SeekCurrent)
		values := max(page.DataPageHeader.V.NumValues, page.DataPageHeaderV2.V.NumValues, page.DictionaryPageHeader.V.NumValues)
		switch {
		case page.CompressedPageSize < 0 || offset > chunk.Size():
			return errors.New("the file is damaged: a page does not fit in it")
		case max(page.CompressedPageSize, page.UncompressedPageSize) > maxPageBytes || values > maxPageValues:
			return fmt.Errorf("a page has %d values in %d bytes, and the limit is %d in %d; write the file with smaller pages",
				values, page.UncompressedPageSize, maxPageValues, maxPageBytes)
		}
	}
	return nil
}

// A boundedCodec unpacks no more than the page that it is given can hold.
type boundedCodec struct {
	compress.Codec
	decode func(page, packed []byte) ([]byte, error)
}

func (c boundedCodec) Decode(page, packed []byte) ([]byte, error) { return c.decode(page, packed) }

var errPageOverflows = errors.New("the file is damaged: a page unpacks to more than it claims")

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) { return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true)) })

var boundedCodecs = []compress.Codec{
	boundedCodec{&parquet.Snappy, func(page, packed []byte) ([]byte, error) {
		if n, err := snappy.DecodedLen(packed); err == nil && n > len(page) {
			return nil, errPageOverflows
		}
		return snappy.Decode(page, packed)
	}},
	boundedCodec{&parquet.Zstd, func(page, packed []byte) ([]byte, error) {
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		return decoder.DecodeAll(packed, page[:0])
	}},
	boundedCodec{&parquet.Gzip, func(page, packed []byte) ([]byte, error) {
		r, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			return nil, err
		}
		return readPage(page, r)
	}},
	boundedCodec{&parquet.Brotli, func(page, packed []byte) ([]byte, error) {
		return readPage(page, brotli.NewReader(bytes.NewReader(packed)))
	}},
}

func readPage(page []byte, r io.Reader) ([]byte, error) {
	unpacked := bytes.NewBuffer(page[:0])
	n, err := unpacked.ReadFrom(io.LimitReader(r, int64(len(page))+1))
	if n > int64(len(page)) {
		return nil, errPageOverflows
	}
	return append(page[:0], unpacked.Bytes()...), err
}
