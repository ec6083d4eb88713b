// Package hdf5 reads and writes the part of HDF5 that Keras 2 and 3 use, which
// is what h5py writes with its default settings.
//
// [Open] returns a file's root [Object]; values are read only when asked for.
// To write, fill a [Group] and pass it to [Write].
//
// # Supported
//
// Superblock 0 with 8-byte addresses; version-1 object headers; groups stored
// as symbol tables or as link messages; contiguous and compact datasets;
// attributes; scalar, empty and n-dimensional values. Elements are
// little-endian integers and IEEE floats, h5py's booleans, two opaque bytes
// (bfloat16), and strings of fixed or variable length.
//
// Anything else gives an error that names the feature and matches
// [errors.ErrUnsupported]: newer superblocks and headers, dense groups and
// attributes, chunks, compression, external and virtual data, soft and external
// links, big-endian numbers and the other datatypes. The error comes when the
// object or value is read, so the rest of the file stays usable. No other file
// is ever opened.
//
// # Limits
//
//	Depth of groups                         64
//	Dimensions                              32
//	Length of a name                        4,096 bytes
//	Metadata of one object                  64 MiB
//	Children and attributes, when writing   65,000 in a group
//	One attribute, when writing             64 KiB, where a variable-length string counts 16 bytes
//
// Every size is checked against the file's before memory is taken, so a value
// needs memory in proportion to the file at most. The format has no checksums:
// a changed number in a dataset cannot be detected.
package hdf5

import (
	"errors"
	"fmt"
)

const (
	maxDepth    = 64
	maxRank     = 32
	maxName     = 4096
	maxMetadata = 64 << 20
	maxMessages = 65000
)

// unsupported names a feature of HDF5 that is outside the subset.
type unsupported string

func unsupportedf(format string, args ...any) error {
	return unsupported(fmt.Sprintf(format, args...))
}

func (u unsupported) Error() string        { return "unsupported HDF5 feature: " + string(u) }
func (u unsupported) Is(target error) bool { return target == errors.ErrUnsupported }

func damagedf(format string, args ...any) error {
	return fmt.Errorf("damaged HDF5 data: "+format, args...)
}
