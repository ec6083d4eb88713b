package main

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/csv"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/tf"
)

const side = 8

// Each row has the 64 pixels of an image, from 0 to 16, and then its digit.
//
//go:embed digits.csv.gz
var digitsFile []byte

type digits struct {
	pixels []float32
	labels []int64
}

// loadDigits shuffles the images and holds out a fifth of them.
func loadDigits(seed int64) (training, heldOut digits, err error) {
	text, err := gzip.NewReader(bytes.NewReader(digitsFile))
	if err != nil {
		return training, heldOut, err
	}
	rows, err := csv.NewReader(text).ReadAll()
	if err != nil {
		return training, heldOut, err
	}
	for i, row := range rand.New(rand.NewPCG(uint64(seed), 0)).Perm(len(rows)) {
		part := &training
		if i%5 == 0 {
			part = &heldOut
		}
		for column, cell := range rows[row] {
			value, err := strconv.Atoi(cell)
			if err != nil {
				return training, heldOut, err
			}
			if column < side*side {
				part.pixels = append(part.pixels, float32(value))
			} else {
				part.labels = append(part.labels, int64(value))
			}
		}
	}
	return training, heldOut, nil
}

func (d digits) images() *tf.Tensor { return tf.FromSlice(d.pixels, -1, side, side, 1) }

// picture draws one image with characters.
func (d digits) picture(image int) string {
	const shades = " .:+#"
	var text strings.Builder
	for i, pixel := range d.pixels[image*side*side:][:side*side] {
		text.WriteString(strings.Repeat(string(shades[int(pixel)/4]), 2))
		if i%side == side-1 {
			text.WriteByte('\n')
		}
	}
	return text.String()
}
