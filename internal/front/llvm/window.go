package llvm

import "math/bits"

// A window is the eight bytes of text from some offset on, the first in the lowest bits. A loop over the bytes of a token
// ends after a number of turns that the processor cannot predict. Arithmetic on a window takes no branch at all.
type window uint64

const (
	windowSize = 8
	eachByte   = 0x0101010101010101
	topBits    = 0x80 * eachByte
)

// windowOf returns the start of text, and zeros past its end.
func windowOf(text string) (w window) {
	if len(text) >= windowSize {
		return wholeWindow(text)
	}
	for i := range len(text) {
		w |= window(text[i]) << (8 * i)
	}
	return w
}

// wholeWindow is windowOf for a text that is long enough. It compiles to one load.
func wholeWindow(text string) window {
	_ = text[7]
	return window(text[0]) | window(text[1])<<8 | window(text[2])<<16 | window(text[3])<<24 |
		window(text[4])<<32 | window(text[5])<<40 | window(text[6])<<48 | window(text[7])<<56
}

// firstMarked returns the index of the first byte that is not zero, or windowSize.
func (w window) firstMarked() int { return bits.TrailingZeros64(uint64(w)) / 8 }

// leadingSpaces counts the spaces that open the window.
func (w window) leadingSpaces() int { return (w ^ ' '*eachByte).firstMarked() }

// leadingWord keeps what comes before the first space, comma, parenthesis or other byte below '0'.
func (w window) leadingWord() window {
	// The subtraction borrows only from bytes after the first that it marks.
	marks := (w - '0'*eachByte) &^ w & topBits
	return w & ((marks&-marks)>>7 - 1)
}

// leadingNumber returns how many digits open the window, and their value if there are any.
func (w window) leadingNumber() (n int64, digits int) {
	w ^= '0' * eachByte
	digits = (((w + (0x80-10)*eachByte) | w) & topBits).firstMarked()
	// With zeros in front, there are eight digits. Neighbours are joined into twos, fours and the whole.
	w <<= (64 - 8*digits) & 63
	w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
	w = (w*100 + w>>16) & 0x0000ffff0000ffff
	return int64(uint32(w*10000 + w>>32)), digits
}
