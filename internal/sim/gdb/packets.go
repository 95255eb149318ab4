package gdb

import (
	"bufio"
	"fmt"
	"io"
)

// largestPacket bounds what gdb may send, and what it may ask for at once.
const largestPacket = 1 << 14

// interrupt is the byte that gdb sends for Ctrl-C, and the packet that stands for it here.
const interrupt = "\x03"

// packet is the payload of a packet, or is damaged.
type packet struct {
	text    string
	damaged bool
}

// readPacket returns the next packet or interrupt, and skips acknowledgements.
func readPacket(r *bufio.Reader) (packet, error) {
	for {
		c, err := r.ReadByte()
		switch {
		case err != nil:
			return packet{}, err
		case c == interrupt[0]:
			return packet{text: interrupt}, nil
		case c != '$':
			continue
		}
		var text []byte
		for c, err = r.ReadByte(); err == nil && c != '#'; c, err = r.ReadByte() {
			if text = append(text, c); len(text) > largestPacket {
				return packet{damaged: true}, nil
			}
		}
		var sum [2]byte
		if err == nil {
			_, err = io.ReadFull(r, sum[:])
		}
		return packet{string(text), string(sum[:]) != checksum(string(text))}, err
	}
}

func checksum(text string) string {
	var sum byte
	for i := range len(text) {
		sum += text[i]
	}
	return fmt.Sprintf("%02x", sum)
}

func frame(text string) string { return "$" + text + "#" + checksum(text) }
