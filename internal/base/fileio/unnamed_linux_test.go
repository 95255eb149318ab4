package fileio

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// If the name were ever missing, a kill at that moment would lose the old output.
func TestAnOutputIsNeverDeleted(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "output")
	if err := Write(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	watch, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err == nil {
		defer func() { _ = unix.Close(watch) }()
		_, err = unix.InotifyAddWatch(watch, dir, unix.IN_DELETE|unix.IN_MOVED_TO)
	}
	if err != nil {
		t.Skip("the directory cannot be watched:", err)
	}
	if err := Write(path, []byte("new")); err != nil {
		t.Fatal(err)
	}
	events := make([]byte, 4096)
	size, err := unix.Read(watch, events)
	if err != nil {
		t.Fatal(err)
	}
	var seen uint32
	for events = events[:size]; len(events) > 0; {
		var event unix.InotifyEvent
		header, _ := binary.Decode(events, binary.NativeEndian, &event)
		end := header + int(event.Len)
		if string(bytes.TrimRight(events[header:end], "\x00")) == "output" {
			seen |= event.Mask
		}
		events = events[end:]
	}
	if seen != unix.IN_MOVED_TO {
		t.Errorf("the output's name had the events %#x, and not only a move to it", seen)
	}
}
