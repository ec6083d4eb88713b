package imaging

import (
	"bytes"
	"encoding/binary"
)

// A camera stores a photo as its sensor saw it, and notes in the EXIF data which way is up.

var exifPrefix = []byte("Exif\x00\x00")

func exifOfJPEG(encoded []byte) []byte {
	const app1, startOfScan = 0xe1, 0xda
	for rest := encoded[2:]; len(rest) >= 4 && rest[0] == 0xff && rest[1] != startOfScan; {
		end := min(2+max(int(binary.BigEndian.Uint16(rest[2:])), 2), len(rest))
		if rest[1] == app1 && bytes.HasPrefix(rest[4:end], exifPrefix) {
			return rest[4:end]
		}
		rest = rest[end:]
	}
	return nil
}

func exifOfPNG(encoded []byte) []byte {
	for rest := encoded[8:]; len(rest) >= 8; {
		end := min(8+int(binary.BigEndian.Uint32(rest)), len(rest))
		if string(rest[4:8]) == "eXIf" {
			return rest[8:end]
		}
		rest = rest[min(end+4, len(rest)):] // past its checksum
	}
	return nil
}

func exifOfWebP(encoded []byte) []byte {
	for rest := encoded[12:]; len(rest) >= 8; {
		end := min(8+int(binary.LittleEndian.Uint32(rest[4:])), len(rest))
		if string(rest[:4]) == "EXIF" {
			return rest[8:end]
		}
		rest = rest[min(end+end%2, len(rest)):]
	}
	return nil
}

// orientation returns the value of that tag, or 0. Damaged data leaves an image as it is stored.
func orientation(exif []byte) int {
	const tag, entrySize = 0x0112, 12
	if exif = bytes.TrimPrefix(exif, exifPrefix); len(exif) < 8 {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if exif[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := exif[min(int(order.Uint32(exif[4:])), len(exif)):]
	if len(directory) < 2 {
		return 0
	}
	for left, entry := order.Uint16(directory), directory[2:]; left > 0 && len(entry) >= entrySize; left, entry = left-1, entry[entrySize:] {
		if order.Uint16(entry) == tag {
			return int(order.Uint16(entry[8:]))
		}
	}
	return 0
}

// upright undoes an orientation: 2 to 4 are flips, and 5 to 8 the same with rows and columns exchanged.
func (r raster) upright(orientation int) raster {
	if orientation < 2 || orientation > 8 {
		return r
	}
	start, down, across := 0, r.width*r.channels, r.channels
	if orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7 {
		start, down = (r.height-1)*down, -down
	}
	if orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8 {
		start, across = start+(r.width-1)*across, -across
	}
	turned := newRaster(r.height, r.width, r.channels)
	if orientation >= 5 {
		turned.height, turned.width, down, across = r.width, r.height, across, down
	}
	to := turned.values
	for y := range turned.height {
		for x := range turned.width {
			to = to[copy(to, r.values[start+y*down+x*across:][:r.channels]):]
		}
	}
	return turned
}
