package header

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/isa"
	"rivet/internal/isa/transfer"
	"rivet/internal/tool/export"
)

// context is the code that saves and restores an extension's state and registers at one register
// width. In its lines, ^ stands for the register that points to the memory, and ~ for an offset.
type context struct {
	xlen          int
	states        []*isa.State
	offsets       []int
	bytes         int
	save, restore []string
	scratch       []int64 // the integer registers that the lines overwrite
}

// largestContext keeps every offset within the immediate of a store.
const largestContext = 2040

// contextsOf returns a context for each width, or none if the extension has nothing to save or
// something that cannot be saved.
func contextsOf(d *export.Description) (contexts []*context) {
	for _, v := range d.Variants {
		c := &context{xlen: v.Set.XLEN}
		files := map[*isa.RegisterFile]*transfer.Ways{}
		for _, state := range v.States {
			if c.bytes += slotBytes(state); c.bytes > largestContext {
				d.WarnAllf("the header has no code for a context switch, since the state is larger than %d bytes", largestContext)
				return nil
			}
			c.states, c.offsets = append(c.states, state), append(c.offsets, c.bytes-slotBytes(state))
			if state.File != nil && files[state.File] == nil {
				files[state.File] = transfer.OfFile(v.Set, state.File)
			}
			if !c.add(v.Set, state, files[state.File]) {
				d.WarnAllf("the header has no code for a context switch, since no CSR or instructions only read and only write %s", state.Name)
				return nil
			}
		}
		if c.states != nil {
			contexts = append(contexts, c)
		}
	}
	return contexts
}

// slotBytes returns the room that a state takes: whole doublewords, so that every access is aligned.
func slotBytes(state *isa.State) int { return (state.Bits + 63) / 64 * 8 }

// add appends the lines for the newest state. The ways are those of its file, if it has one.
func (c *context) add(set *isa.Set, state *isa.State, ways *transfer.Ways) bool {
	offset := c.offsets[len(c.offsets)-1]
	if i := slices.IndexFunc(set.CSRs(), func(csr *isa.CSR) bool { return csr.State == state }); i >= 0 {
		word, scratch := transfer.Piece{Bits: c.xlen}, c.use(t1)
		// .insn, since not every -march names Zicsr. It takes the CSR as a signed number.
		number := set.CSRs()[i].Number << 52 >> 52
		c.save = append(c.save, fmt.Sprintf(".insn i SYSTEM, 2, %s, zero, %d", scratch, number), access('s', word, scratch, offset))
		c.restore = append(c.restore, access('l', word, scratch, offset), fmt.Sprintf(".insn i SYSTEM, 1, zero, %s, %d", scratch, number))
		return set.CSRs()[i].Number>>10 != readOnlyCSRs
	}
	number := 0
	if ways == nil {
		ways = transfer.OfState(set, state)
	} else {
		number = slices.Index(state.File.States, state)
	}
	emit := func(lines *[]string, whole *transfer.Move, moves []transfer.Move, direction byte) bool {
		if whole != nil {
			moves = []transfer.Move{*whole}
		}
		for _, m := range moves {
			text, ok := c.move(&m, number, offset, direction)
			if *lines = append(*lines, text...); !ok {
				return false
			}
		}
		return moves != nil
	}
	return emit(&c.save, ways.Store, ways.Read, 's') && emit(&c.restore, ways.Load, ways.Write, 'l')
}

const t1 = 6

// readOnlyCSRs is the top two bits of the number of a CSR that cannot be written.
const readOnlyCSRs = 3

// move returns the lines that take pieces of a value to memory ('s') or from it ('l').
func (c *context) move(m *transfer.Move, register, offset int, direction byte) (lines []string, ok bool) {
	var values isa.Values
	for _, pair := range slices.Backward(transfer.ScratchPairs[:]) {
		if values, ok = m.Through(pair); ok {
			break
		}
	}
	if !ok {
		return nil, false
	}
	if m.Own >= 0 {
		values[m.Own] = int64(register)
	}
	if m.Source >= 0 {
		lines = append(lines, fmt.Sprintf("addi %s, ^, ~%d", c.use(values[m.Source]), offset))
	}
	var accesses []string
	for _, p := range m.Pieces {
		c.use(values[p.Operand] + int64(m.Instr.Operands[p.Operand].Span()-1))
		c.use(values[p.Operand])
		accesses = append(accesses, access(direction, p, isa.RegisterName(isa.XReg, values[p.Operand]+int64(p.Half)), offset))
	}
	word := []string{fmt.Sprintf(".insn %d, %#x", m.Instr.Length, m.Instr.Encode(&values))}
	if direction == 's' {
		return slices.Concat(lines, word, accesses), true
	}
	return slices.Concat(lines, accesses, word), true
}

func (c *context) use(register int64) string {
	if !slices.Contains(c.scratch, register) {
		c.scratch = append(c.scratch, register)
	}
	return isa.RegisterName(isa.XReg, register)
}

func access(direction byte, p transfer.Piece, register string, offset int) string {
	return fmt.Sprintf("%c%s %s, ~%d(^)", direction, p.SizeLetter(), register, offset+p.Low/8)
}

func (c *context) scratchNames() (names []string) {
	for _, n := range c.scratch {
		names = append(names, isa.RegisterName(isa.XReg, n))
	}
	return names
}

func (c *context) size() string { return fmt.Sprintf("#define RIVET_@_CONTEXT_SIZE %d\n", c.bytes) }

func (c *context) macros() string {
	text := fmt.Sprintf("// These overwrite %s. The memory is aligned as a register is.\n", strings.Join(c.scratchNames(), ", "))
	macro := func(name string, lines []string) {
		text += fmt.Sprintf(".macro $%s base:req, offset=0\n", name)
		for _, n := range c.scratchNames() {
			text += fmt.Sprintf(".if .Lrivet_x_\\base == .Lrivet_x_%s\n.error \"$%s overwrites %[1]s\"\n.endif\n", n, name)
		}
		text += strings.NewReplacer("^", `\base`, "~", `\offset+`).Replace(strings.Join(lines, "\n")) + "\n.endm\n"
	}
	macro("save", c.save)
	macro("restore", c.restore)
	return text
}

// functions returns the type of a context in C, and the two functions with these bodies.
func (c *context) functions(save, restore string) string {
	return fmt.Sprintf(`// All that a thread has of this extension. Zeros are what a new one starts with.
struct $context { uint64_t words[%d]; };
static inline void $save(struct $context *context) {
%s}
static inline void $restore(const struct $context *context) {
%s}
`, c.bytes/8, save, restore)
}

func (c *context) native() string {
	body := func(lines []string) string {
		text := strings.NewReplacer("^", "%0", "~", "").Replace(strings.Join(lines, "\n") + "\n")
		return fmt.Sprintf("    __asm__ __volatile__(\n%s    : : \"r\"(context) : \"%s\", \"memory\");\n", quoted(text), strings.Join(c.scratchNames(), `", "`))
	}
	return c.functions(body(c.save), body(c.restore))
}

func (c *context) portable() string {
	save, restore := "    (void)context;\n", "    (void)context;\n"
	for i, state := range c.states {
		if state.File == nil { // here the values of registers are C's own variables
			memory := fmt.Sprintf("&context->words[%d]", c.offsets[i]/8)
			save += fmt.Sprintf("    __builtin_memcpy(%s, &%s, %d);\n", memory, stateName(state), slotBytes(state))
			restore += fmt.Sprintf("    __builtin_memcpy(&%s, %s, %d);\n", stateName(state), memory, slotBytes(state))
		}
	}
	return c.functions(save, restore)
}
