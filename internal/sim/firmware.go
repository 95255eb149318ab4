package sim

import (
	"debug/elf"
	"encoding/binary"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
)

// holds reports whether any four bytes at an even address, in a segment that has some flags, pass a test.
func (p *Program) holds(flags elf.ProgFlag, test func(word uint32) bool) bool {
	for _, s := range p.File.Segments {
		if s.Type != elf.PT_LOAD || s.Flags&flags != flags {
			continue
		}
		for code := s.Data[min(s.Addr%2, uint64(len(s.Data))):]; len(code) >= 4; code = code[2:] {
			if test(binary.LittleEndian.Uint32(code)) {
				return true
			}
		}
	}
	return false
}

// CheckHosted refuses a program that could only wait for ever as a Linux process: it ends by
// writing to tohost, and makes no system call.
func (p *Program) CheckHosted() error {
	if p.File.Symbol("tohost") == nil {
		return nil
	}
	ecall := uint32(p.Set.Instr("ecall").Match)
	if p.holds(elf.PF_X, func(word uint32) bool { return word == ecall }) {
		return nil
	}
	return p.Errorf("this is firmware: it has the symbol tohost, and makes no system call").Notef("run it with --bare")
}

// noteFirmware suggests --bare after the fault of a Linux program that seems to be none.
func (m *Machine) noteFirmware(report *diag.Diagnostic, trap hart.Stop) {
	const usualRAM = 0x80000000
	switch {
	case trap.Cause == hart.IllegalInstruction && m.needsMachineMode():
		report.Notef("it needs machine mode; run firmware with --bare")
	case trap.Cause == hart.Breakpoint && m.AtSemihostingCall():
		report.Notef("it is a semihosting call; run firmware with --bare")
	case m.Program.File.Symbol("tohost") != nil || m.Program.File.Entry == usualRAM:
		report.Notef("the program looks like firmware, which needs --bare")
	}
}

// needsMachineMode reports whether the instruction at PC looks at the privilege mode, or reaches a CSR above user mode.
func (m *Machine) needsMachineMode() bool {
	var in hart.Instruction
	if _, ok := m.Decode(m.PC, &in); !ok || in.Base.IsVector() {
		return false
	}
	for _, port := range in.Base.Behaviour().Ports {
		if port.Kind == isa.PrivilegePort || port.Kind == isa.CSRPort && hart.IsPrivileged(in.CSR(&port)) {
			return true
		}
	}
	return false
}

// semihostingEntry is the shift that opens a semihosting call.
const semihostingEntry = 0x01f01013

// AtSemihostingCall reports whether the ebreak at PC lies between the two shifts that mark one.
func (m *Machine) AtSemihostingCall() bool {
	const marker = "\x13\x10\xf0\x01\x73\x00\x10\x00\x13\x50\x70\x40"
	code, _ := m.Mem.Readable(m.PC-4, uint64(len(marker)))
	return string(code) == marker
}
