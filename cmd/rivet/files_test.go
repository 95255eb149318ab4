package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"rivet/internal/testing/harness"
)

// TestByteOrderMarks builds one program from every kind of text input, saved in each encoding.
func TestByteOrderMarks(t *testing.T) {
	harness.Need(t, "clang-22", "glslangValidator")
	files := map[string]string{
		"flags":    "-O2 -nostdlib --ext x.isa main.c start.S part.ll -T board.ld more.ld -o -\n",
		"x.isa":    "extension xone 1.0 \"Één\"\ninstr one rd {\n encoding 0000000 00000 00000 000 rd 0001011\n x[rd] = 1\n}\n",
		"main.c":   "#include <riscv_xone.h>\nconst char *text = \"é\";\nint main(void) { return __riscv_one(); }\n",
		"start.S":  ".include \"part.s\"\n_start: call main\n",
		"part.s":   ".globl _start\n",
		"part.ll":  "@part = global i32 7\n",
		"board.ld": "INCLUDE inner.ld\n",
		"inner.ld": "SECTIONS { . = 0x1000; .text : { *(.text*) } }\n",
		"more.ld":  "extra = 5;\n",
		"a.frag":   "#version 450\nlayout(location = 0) out vec4 colour;\nvoid main() { colour = vec4(1); }\n",
	}
	build := func(e encoding.Encoding) (outputs string) {
		dir := t.TempDir()
		for name, text := range files {
			saved, err := e.NewEncoder().Bytes([]byte(text))
			if err == nil {
				err = os.WriteFile(filepath.Join(dir, name), saved, 0o666)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		for _, args := range [][]string{{"cc", "@flags"}, {"opt", "a.frag"}} {
			cmd := rivet(t, args...)
			cmd.Dir = dir
			outputs += mustRun(t, cmd)
		}
		return outputs
	}
	want := build(unicode.UTF8)
	for _, e := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)} {
		if build(e) != want {
			t.Errorf("the output from files in %s differs from that from UTF-8", e)
		}
	}
}

// TestInterruptLeavesNothing signals Rivet alone, so the front end ends only if Rivet ends it.
func TestInterruptLeavesNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no signals to send")
	}
	dir, temporary := t.TempDir(), t.TempDir()
	slow := filepath.Join(dir, "slow")
	if err := os.WriteFile(slow, []byte("#!/bin/sh\necho $$ >new && mv new pid\nexec sleep 60\n"), 0o777); err != nil {
		t.Fatal(err)
	}
	cmd := rivet(t, "cc", "-x", "c", "-")
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "RIVET_CLANG="+slow, "TMPDIR="+temporary)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	pid := 0
	for deadline := time.Now().Add(time.Minute); pid == 0; time.Sleep(10 * time.Millisecond) {
		text, _ := os.ReadFile(filepath.Join(dir, "pid"))
		if pid, _ = strconv.Atoi(strings.TrimSpace(string(text))); time.Now().After(deadline) {
			t.Fatal("the front end never started")
		}
	}
	// Not SIGINT, which a test that a shell runs in the background inherits as ignored.
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), "terminated") {
		t.Errorf("Rivet ended with %v, not by the signal", err)
	}
	if front, err := os.FindProcess(pid); err == nil && front.Signal(syscall.Signal(0)) == nil {
		t.Error("the front end still runs")
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
}
