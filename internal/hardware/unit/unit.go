package unit

import (
	"fmt"
	"math/bits"

	"rivet/internal/hardware/netlist"
	"rivet/internal/isa"
)

// Unit is the circuit that decodes and executes some instructions. docs/hardware.md describes its ports.
type Unit struct {
	*netlist.Netlist
	Plans    []*Plan
	Triggers []*netlist.Logic // the actions of `at` declarations
	XLEN     int
	CSRs     []*isa.CSR // those of its states
	// Kept are the registers that only Options.Others read.
	Kept []netlist.Signal
}

// Options adjusts a unit.
type Options struct {
	// Hidden has the bits of an instruction that the interface does not pass on.
	Hidden   uint64
	Triggers []*netlist.Logic
	// Others are instructions outside the unit that read or write its state, so that it is neither useless nor constant.
	Others []*Plan
}

// Roots returns all that the unit is there to compute.
func (u *Unit) Roots() []netlist.Signal { return append(u.Outputs(), u.Kept...) }

const memoryDataPort = "mem_rdata"

// mostNamedStages bounds the cycles that get a wire of their own beside the counter. Later ones are tested where needed.
const mostNamedStages = 80

type builder struct {
	*Unit
	options Options
	placed  []*placed

	operatorOf map[member]*operator
	states     []*isa.State
	registers  map[*isa.State]netlist.Signal
	accesses   []access

	reset   netlist.Bit
	step    netlist.Signal // counts the cycles of an instruction from 0; it has no bits if all take one
	advance netlist.Signal // this cycle's work is done at the next edge of the clock
}

type access struct {
	when netlist.Bit
	netlist.Cell
}

// Build returns the unit for one or more instructions, which have one XLEN and have been fitted to one core.
func Build(plans []*Plan, options Options) *Unit {
	b := &builder{Unit: &Unit{Netlist: netlist.New(), Plans: plans, Triggers: options.Triggers, XLEN: plans[0].Instr.Set().XLEN}, options: options}
	b.declareInputs()
	b.declareStates()
	b.declareControl()
	b.decode()
	var operators []*operator
	operators, b.operatorOf = share(plans)
	for i, o := range operators {
		b.declareOperator(o, i+1)
	}
	for _, p := range b.placed {
		b.Section = section(p.Plan)
		b.place(p)
	}
	b.Section = &netlist.Section{Title: "The operands of the shared operators", Prefix: "operand"}
	for _, o := range operators {
		b.connectOperator(o)
	}
	b.Section = &netlist.Section{Title: "Control", Prefix: "control"}
	done := b.connectControl()
	b.Section = &netlist.Section{Title: "Results", Prefix: "result"}
	b.driveRegisters()
	b.driveJumps()
	b.connectStates(done)
	return b.Unit
}

// Decoder returns a circuit that says whether a word is one of some instructions, and which ports that uses.
func Decoder(plans []*Plan) *netlist.Netlist {
	n := netlist.New()
	n.Section = &netlist.Section{Prefix: "is"}
	word := n.Input(netlist.WordPort, wordBits(plans), "")
	var all, writers []netlist.Bit
	readers := make([][]netlist.Bit, len(netlist.ReadFields))
	for _, p := range plans {
		chosen := n.NamedBit(p.Instr.Mnemonic, n.Decode(p.Instr, word, 0))
		if all = append(all, chosen); len(p.Writes) > 0 {
			writers = append(writers, chosen)
		}
		for port, use := range p.Reads {
			if use.Standard {
				readers[port] = append(readers[port], chosen)
			}
		}
	}
	var reads netlist.Signal
	for _, chosen := range readers {
		reads = append(reads, n.Any(chosen...))
	}
	n.Drive("legal", netlist.Signal{n.Any(all...)}, "insn is one of the unit's instructions")
	n.Drive("reads", reads, "it needs rs3, rs2, rs1")
	n.Drive("writes", netlist.Signal{n.Any(writers...)}, "it writes rd")
	return n
}

func wordBits(plans []*Plan) int {
	width := 32
	for _, p := range plans {
		width = max(width, 8*p.Instr.Length)
	}
	return width
}

func (b *builder) declareInputs() {
	b.Input("clk", 1, "")
	resetn := b.Input("resetn", 1, "synchronous, active low")
	b.Input("valid", 1, "run insn; all inputs stay as they are until done, or drop this to abandon it")
	b.Input("stall", 1, "do nothing in this cycle")
	b.Input(netlist.WordPort, wordBits(b.Plans), "")
	reads, loaded := 0, -1
	for _, p := range b.Plans {
		reads = max(reads, len(p.Reads))
		for _, id := range p.Accesses {
			loaded = max(loaded, p.Cells[id].Width)
		}
		if p.Port(netlist.PCPort) != nil {
			b.Input(netlist.PCPort, b.XLEN, "the address of insn")
		}
		if mode := p.Port(netlist.PrivilegePort); mode != nil {
			b.Input(netlist.PrivilegePort, len(mode), "")
		}
	}
	for port := range reads {
		b.Input(netlist.ReadPort(port), b.XLEN, "the value of the register "+netlist.ReadPort(port)+"_number")
	}
	if loaded >= 0 {
		b.Input("mem_ready", 1, "the access happens in this cycle")
		b.Input(memoryDataPort, max(loaded, b.XLEN), "what it loads, in the low bits")
	}
	b.Section = &netlist.Section{Prefix: "in"}
	b.reset = b.Named("reset", b.Not(resetn))[0]
}

func (b *builder) declareControl() {
	longest := 1
	for _, p := range b.Plans {
		longest = max(longest, p.Cycles)
	}
	if longest > 1 {
		b.Section = &netlist.Section{Title: "The cycles that the instruction has had so far"}
		b.step = b.Declare(netlist.Register, "step", bits.Len(uint(longest-1)))
		b.advance = b.Declare(netlist.Wire, "advance", 1)
		for stage := range min(longest, mostNamedStages) {
			b.NamedBit(fmt.Sprintf("in_cycle_%d", stage+1), b.inStage(stage))
		}
	}
}

func (b *builder) decode() {
	b.Section = &netlist.Section{Title: "Decoder", Prefix: "is"}
	for _, p := range b.Plans {
		chosen := b.Decode(p.Instr, b.Port(netlist.WordPort), b.options.Hidden)
		b.placed = append(b.placed, &placed{Plan: p, chosen: b.NamedBit(p.Instr.Mnemonic, chosen)})
	}
}

// connectControl drives the handshakes with the core and with memory, and returns whether the instruction is done.
func (b *builder) connectControl() netlist.Bit {
	var all, ends []netlist.Bit
	for _, p := range b.placed {
		all, ends = append(all, p.chosen), append(ends, b.All(p.chosen, b.inStage(p.Cycles-1)))
	}
	valid := b.Port("valid")[0]
	running := b.NamedBit("running", b.All(valid, b.Invert(b.Port("stall")[0])))
	b.Drive("legal", netlist.Signal{b.NamedBit("legal", b.Any(all...))}, "insn is one of the unit's instructions")
	advance := running
	var wanted []netlist.Bit
	for _, a := range b.accesses {
		wanted = append(wanted, a.when)
	}
	if wanted != nil {
		advance = b.All(running, b.Any(b.Invert(b.Any(wanted...)), b.Port("mem_ready")[0]))
	}
	done := b.NamedBit("done", b.All(advance, b.NamedBit("last_cycle", b.Any(ends...))))
	b.Drive("done", netlist.Signal{done}, "the results are ready, and state changes at this edge of the clock")
	if wanted != nil {
		b.Drive("mem_valid", netlist.Signal{b.All(running, b.Any(wanted...))}, "an access is wanted")
		b.driveMemory()
	}
	if b.step != nil {
		b.Connect(b.advance, netlist.Signal{advance})
		restart := b.Named("restart", netlist.Signal{b.Any(b.reset, b.Invert(valid), done)})
		b.Connect(b.step, b.Add(b.step, netlist.Int(len(b.step), 1)), b.advance, restart)
	}
	return done
}

func (b *builder) driveMemory() {
	const sizeBits = 2
	var addresses, sizes, data []netlist.Case
	var stores, far, locked []netlist.Bit
	addressBits, dataBits := b.XLEN, b.XLEN
	for _, a := range b.accesses {
		size := netlist.Int(sizeBits, int64(bits.TrailingZeros(uint(a.Memory.Bytes))))
		addresses, sizes = append(addresses, netlist.Case{When: a.when, Value: a.Args[1]}), append(sizes, netlist.Case{When: a.when, Value: size})
		addressBits = max(addressBits, len(a.Args[1]))
		if len(a.Args) > 2 {
			stores, data = append(stores, a.when), append(data, netlist.Case{When: a.when, Value: a.Args[2]})
			dataBits = max(dataBits, len(a.Args[2]))
		}
		if a.Memory.Far {
			far = append(far, a.when)
		}
		if a.Memory.Lock {
			locked = append(locked, a.when)
		}
	}
	b.Drive("mem_write", netlist.Signal{b.Any(stores...)}, "it is a store")
	b.Drive("mem_size", b.OneOf(sizeBits, sizes), "the logarithm of its bytes")
	b.Drive("mem_address", b.OneOf(addressBits, addresses), "which may be misaligned")
	b.Drive("mem_wdata", b.OneOf(dataBits, data), "what it stores, in the low bits")
	if far != nil {
		b.Drive("mem_far", netlist.Signal{b.Any(far...)}, "the address is in the far space")
	}
	if locked != nil {
		b.Drive("mem_lock", netlist.Signal{b.Any(locked...)}, "nothing may come between this load and its store")
	}
}

// driveRegisters drives the ports to the core's integer registers.
func (b *builder) driveRegisters() {
	for port := 0; b.Port(netlist.ReadPort(port)) != nil; port++ {
		users := b.users(port, func(p *placed) []netlist.RegisterUse { return p.Reads })
		b.driveNumber(netlist.ReadPort(port), users)
	}
	for port := 0; ; port++ {
		users := b.users(port, func(p *placed) []netlist.RegisterUse { return p.Writes })
		if users == nil {
			return
		}
		var whens []netlist.Bit
		var values []netlist.Case
		for _, u := range users {
			when, value := b.resultCase(u.placed, u.use.Case)
			whens, values = append(whens, when), append(values, value)
		}
		name := netlist.WritePort(port)
		b.Drive(name+"_write", netlist.Signal{b.Any(whens...)}, "when done, write "+name+" to the register "+name+"_number")
		b.driveNumber(name, users)
		b.Drive(name, b.OneOf(b.XLEN, values), "")
	}
}

type user struct {
	*placed
	use netlist.RegisterUse
}

func (b *builder) users(port int, uses func(*placed) []netlist.RegisterUse) (users []user) {
	for _, p := range b.placed {
		if all := uses(p); port < len(all) && all[port].Number != nil {
			users = append(users, user{p, all[port]})
		}
	}
	return users
}

func (b *builder) driveNumber(port string, users []user) {
	var numbers []netlist.Case
	for _, u := range users {
		// The core needs a number before the first cycle, so it comes straight from the word.
		numbers = append(numbers, netlist.Case{When: u.chosen, Value: u.direct(u.use.Number)})
	}
	b.Drive(port+"_number", b.OneOf(netlist.RegisterBits, numbers), "")
}

func (b *builder) driveJumps() {
	var jumps, traps []netlist.Bit
	var targets, causes, details []netlist.Case
	for _, p := range b.placed {
		if p.Target != nil {
			when, target := b.resultCase(p, netlist.Case{When: p.Jump, Value: p.Target})
			jumps, targets = append(jumps, when), append(targets, target)
		}
		if p.Cause != nil {
			when, cause := b.resultCase(p, netlist.Case{When: p.Trap, Value: p.Cause})
			_, detail := b.resultCase(p, netlist.Case{When: p.Trap, Value: p.TrapValue})
			traps, causes, details = append(traps, when), append(causes, cause), append(details, detail)
		}
	}
	if jumps != nil {
		b.Drive("jump", netlist.Signal{b.Any(jumps...)}, "when done, go on at jump_target")
		b.Drive("jump_target", b.OneOf(b.XLEN, targets), "")
	}
	if traps != nil {
		b.Drive("trap", netlist.Signal{b.Any(traps...)}, "when done, take an exception; nothing else is written")
		b.Drive("trap_cause", b.OneOf(b.XLEN, causes), "for mcause")
		b.Drive("trap_value", b.OneOf(b.XLEN, details), "for mtval")
	}
}
