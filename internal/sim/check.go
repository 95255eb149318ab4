package sim

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/lazy"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
	"rivet/internal/sim/hart"
	"rivet/internal/sim/interp"
	"rivet/internal/sim/mem"
)

// CommitLog is what another simulation of the program has retired, in the format of Spike's --log-commits.
type CommitLog struct {
	Name string
	Text io.Reader
}

// longestLogLine has room for a store of eight vector registers at the greatest VLEN.
const longestLogLine = 1 << 20

// commit is a line of a log. Values are hexadecimal digits without leading zeros.
type commit struct {
	pc, word      string
	registers     map[string]string
	loads, stores []string
}

var (
	// commitOpening does not match Spike's lines of disassembly or about traps, which lack the privilege mode.
	commitOpening = lazy.Regexp(`^\s*(?:core\s+\d+:\s+)?[0-3]\s+0x([[:xdigit:]]+)\s+\(0x([[:xdigit:]]+)\)([^;]*)`)
	// A field is a name and its values, or one of the words that give a vector's shape.
	commitField = lazy.Regexp(`^\s*(?:([xfv]\s*\d+|[A-Za-z_]\S*)\s+0x([[:xdigit:]]+)(?:\s+0x([[:xdigit:]]+))?|(?:e|mf?|l)\d+)(?:\s+|$)`)
	// Every log has the integer and float registers, so their absence is a difference too.
	alwaysLogged = lazy.Regexp(`^[xf]\d+$`)
)

// parseCommit gives nil for a line that is about something else.
func parseCommit(line []byte, xlen int) (*commit, error) {
	parts := commitOpening().FindStringSubmatch(string(line))
	if parts == nil {
		return nil, nil
	}
	digits := func(text string) string { return cmp.Or(strings.TrimLeft(strings.ToLower(text), "0"), "0") }
	// A log of RV32 may extend words to 64 bits.
	word := func(text string) string { return digits(text[max(len(text)-xlen/4, 0):]) }
	c := &commit{pc: word(parts[1]), word: digits(parts[2]), registers: map[string]string{}}
	for rest := strings.TrimSpace(parts[3]); rest != ""; {
		field := commitField().FindStringSubmatch(rest)
		if field == nil {
			return nil, fmt.Errorf("cannot read %q; expected a register or mem, and a value as in 0x1f", strings.Fields(rest)[0])
		}
		switch name := strings.Join(strings.Fields(field[1]), ""); {
		case name == "" || name == "x0":
		case name == "mem" && field[3] == "":
			c.loads = append(c.loads, "0x"+word(field[2]))
		case name == "mem":
			c.stores = append(c.stores, fmt.Sprintf("0x%s to 0x%s", digits(field[3]), word(field[2])))
		case name[0] == 'x' && alwaysLogged().MatchString(name):
			c.registers[name] = word(field[2])
		default:
			c.registers[name] = digits(field[2])
		}
		rest = rest[len(field[0]):]
	}
	return c, nil
}

// difference says how a line of the log differs from the simulator's own, or is empty.
func (c *commit) difference(own *commit) string {
	switch {
	case c.pc != own.pc:
		return fmt.Sprintf("the log goes on at 0x%s, and the simulator at 0x%s", c.pc, own.pc)
	case c.word != own.word:
		return fmt.Sprintf("the instruction is 0x%s in the log, and 0x%s in the simulator", c.word, own.word)
	case len(c.loads) > 0 && !slices.Equal(c.loads, own.loads):
		return fmt.Sprintf("the log loads from %s, and the simulator from %s", listOf(c.loads), listOf(own.loads))
	case len(c.stores) > 0 && !slices.Equal(c.stores, own.stores):
		return fmt.Sprintf("the log stores %s, and the simulator %s", listOf(c.stores), listOf(own.stores))
	}
	both := maps.Clone(own.registers)
	maps.Copy(both, c.registers)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		logged, simulated := c.registers[name], own.registers[name]
		if logged != simulated && (logged != "" && simulated != "" || alwaysLogged().MatchString(name)) {
			return fmt.Sprintf("%s is %s in the log, and %s in the simulator", withABIName(name), valueOf(logged), valueOf(simulated))
		}
	}
	return ""
}

func listOf(items []string) string { return cmp.Or(strings.Join(items, ", "), "nothing") }

func valueOf(digits string) string {
	if digits == "" {
		return "not written"
	}
	return "0x" + digits
}

func withABIName(name string) string {
	if file, number, ok := isa.ParseRegister(name); ok && file != isa.VReg {
		return fmt.Sprintf("%s (%s)", name, isa.RegisterName(file, number))
	}
	return name
}

// checker follows a log.
type checker struct {
	m     *Machine
	name  string
	lines *bufio.Scanner
	line  int
	// agreed counts the instructions so far.
	agreed uint64
	// signedOff says that the program has begun to write tohost, after which a bench may stop.
	signedOff bool
	tohost    *obj.Symbol
	verdict   error
}

func newChecker(m *Machine, log *CommitLog) *checker {
	c := &checker{m: m, name: log.Name, tohost: m.Program.File.Symbol("tohost"), lines: bufio.NewScanner(log.Text)}
	c.lines.Buffer(nil, longestLogLine)
	return c
}

func (c *checker) errorf(format string, args ...any) *diag.Diagnostic {
	return diag.Errorf(diag.Pos{File: c.name, Line: c.line}, format, args...)
}

// check compares the line of an instruction that has just run with the next of the log.
func (c *checker) check(in *hart.Instruction, line []byte, accesses []interp.Access) {
	if c.verdict != nil {
		return
	}
	if c.verdict = c.compare(in, line, accesses); c.verdict == nil {
		c.agreed++
	}
	if tohost := c.tohost; tohost != nil && !c.signedOff {
		c.signedOff = slices.ContainsFunc(accesses, func(a interp.Access) bool { return a.Store && a.Address == tohost.Value && a.Value&1 != 0 })
	}
}

func (c *checker) compare(in *hart.Instruction, line []byte, accesses []interp.Access) error {
	m := c.m
	for c.lines.Scan() {
		if c.line++; bytes.Equal(c.lines.Bytes(), line) {
			return nil
		}
		logged, err := parseCommit(c.lines.Bytes(), m.Set.XLEN)
		if err != nil {
			return c.errorf("%v", err)
		}
		own, err := parseCommit(line, m.Set.XLEN)
		if err != nil {
			return err
		}
		// What comes before the entry point is a boot ROM.
		if logged == nil || c.agreed == 0 && logged.pc != own.pc {
			continue
		}
		if logged.pc == own.pc && c.dependsOnSurroundings(in, accesses) {
			c.adopt(logged, own)
		}
		if difference := logged.difference(own); difference != "" {
			return c.mismatch(in, difference)
		}
		return nil
	}
	switch err := c.lines.Err(); {
	case err != nil:
		c.line++
		return c.errorf("cannot read the log: %v", err)
	case c.agreed == 0:
		c.line = 0
		return c.errorf("the log has no instruction at the entry point %#x", in.PC).Notef("a line looks like this: %s", line)
	case c.signedOff:
		return nil
	}
	return c.mismatch(in, "the log ends, but the program goes on")
}

func (c *checker) mismatch(in *hart.Instruction, difference string) *Limit {
	report := c.errorf("%s", difference).
		Notef("instruction: %s", c.m.describeInstruction(in.PC)).
		Notef("at %s, as instruction %d of the run", c.m.Program.Place(in.PC), c.agreed+1)
	return &Limit{report, StatusMismatch}
}

// dependsOnSurroundings reports whether an instruction reads a device, or a CSR that is each core's own.
func (c *checker) dependsOnSurroundings(in *hart.Instruction, accesses []interp.Access) bool {
	readsDevice := func(a interp.Access) bool {
		return !a.Store && !a.CSR && c.m.Mem.Far.IsNear(a.Address) && !c.m.Mem.Allows(a.Address, 1, mem.Read)
	}
	readsOwnCSR := func(p isa.Port) bool { return p.Kind == isa.CSRPort && p.Read && hart.IsCoresOwn(in.CSR(&p)) }
	return !in.Base.IsVector() && (slices.ContainsFunc(accesses, readsDevice) || slices.ContainsFunc(in.Base.Behaviour().Ports, readsOwnCSR))
}

// adopt takes the log's values for the integer registers that were written.
func (c *checker) adopt(logged, own *commit) {
	for name := range own.registers {
		file, number, isRegister := isa.ParseRegister(name)
		if value, err := strconv.ParseUint(logged.registers[name], 16, 64); isRegister && file == isa.XReg && err == nil {
			c.m.SetX(hart.Slot(number), value)
			own.registers[name] = logged.registers[name]
		}
	}
}

// Agreed returns how many instructions have been found as they are in the log of Options.Check.
func (m *Machine) Agreed() uint64 { return m.tracer.checker.agreed }
