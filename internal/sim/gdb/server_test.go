package gdb

import (
	"debug/elf"
	"strings"
	"testing"

	"rivet/internal/binary/obj"
	"rivet/internal/isa"
	"rivet/internal/sim"
	"rivet/internal/sim/linux"
	"rivet/internal/sim/sandbox"
)

// session sends requests about a program that adds one to a0 for ever, and returns what comes back.
func session(t *testing.T, requests string) string {
	set, err := isa.Load(isa.Config{March: "rv32gcv"})
	if err != nil {
		t.Fatal(err)
	}
	file := &obj.File{XLEN: 32, Type: elf.ET_EXEC, Entry: 0x10000, Segments: []obj.Segment{
		{Type: elf.PT_LOAD, Flags: elf.PF_X, Addr: 0x10000, FileSize: 4, MemSize: 4, Data: []byte{0x05, 0x05, 0xfd, 0xbf}},
	}}
	program, err := sim.NewProgram("loop", file, set)
	if err != nil {
		t.Fatal(err)
	}
	m, err := sim.New(program, sim.Options{Engine: sim.Interpreter, MaxInstructions: 1000})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = m.Close() }()
	process, err := linux.Start(m, sandbox.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer process.Close()
	var in, out strings.Builder
	for request := range strings.FieldsSeq(requests) {
		in.WriteString(frame(request))
	}
	_ = Serve(t.Context(), m, process, strings.NewReader(in.String()), &out)
	return out.String()
}

const inspection = "Pa=07000000 pa m10000,4 m0,4 M10000,1:09 m10000,2 p9999 mzz qUnknown"

func TestInspection(t *testing.T) {
	var want string
	for _, reply := range []string{"OK", "07000000", "0505fdbf", "E01", "OK", "0905", "E01", "E01", ""} {
		want += "+" + frame(reply)
	}
	if got := session(t, inspection); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzRequests(f *testing.F) {
	f.Add(inspection)
	f.Add("qXfer:features:read:target.xml:0,fff Z0,10002,2 Z2,10000,4 vCont;c g")
	f.Fuzz(func(t *testing.T, requests string) { session(t, requests) })
}
