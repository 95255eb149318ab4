package transfer

import (
	"math/big"
	"slices"

	"rivet/internal/isa"
)

// holds reports whether a port is the value that is to be moved.
func (s *search) holds(p *isa.Port) bool {
	if s.file != nil {
		return p.Kind == isa.OwnPort && p.Operand >= 0
	}
	return p.Kind == isa.StatePort && p.State == s.state
}

// try records the instruction with these immediates if all that it does is a move.
func (s *search) try(in *isa.Instr, values isa.Values) {
	t := trace(in, &values)
	move := Move{Instr: in, Values: values, Own: -1, Source: -1}
	var results []write
	var written *write
	for _, w := range t.writes {
		switch p := &t.ports[w.port]; {
		case slices.Equal(w.bits, bitsOf(w.port, len(w.bits))):
			// Nothing changes, as in the other elements of an array.
		case s.holds(p) && written == nil:
			written = &w
		case p.Kind == isa.XPort && p.Operand >= 0:
			results = append(results, w)
		default:
			return
		}
	}
	if t.address != nil {
		if move.Source = t.integerOperand(t.address); move.Source < 0 || results != nil {
			return
		}
	}
	switch {
	case written != nil && results == nil && t.stored == nil:
		move.Own = t.ports[written.port].Operand
		s.tryWrite(t, move, written)
	case written == nil && t.stored != nil:
		if port, ok := s.whole(t, t.stored); ok && s.Store == nil {
			if move.Own = t.ports[port].Operand; s.namesEveryRegister(&move) {
				s.Store = &move
			}
		}
	case written == nil && results != nil:
		s.tryRead(t, move, results)
	}
}

// integerOperand returns the operand whose integer register a value is, or -1.
func (t *tracer) integerOperand(value []bit) int {
	port := value[0].port
	if port < 0 || t.ports[port].Kind != isa.XPort || t.ports[port].Number != 0 || !slices.Equal(value, bitsOf(port, len(value))) {
		return -1
	}
	return t.ports[port].Operand
}

// whole returns the port whose value, all of it, opens some bits.
func (s *search) whole(t *tracer, value []bit) (port int, ok bool) {
	port = value[0].port
	return port, port >= 0 && s.holds(&t.ports[port]) && run(value) == s.Bits && value[0].index == 0
}

// run returns how many bits from the first on come, in order, from one place.
func run(value []bit) int {
	n := 1
	for n < len(value) && value[n] == (bit{value[0].port, value[0].index + n}) {
		n++
	}
	return n
}

// fits reports whether a piece can be kept in memory without touching its neighbours.
func (s *search) fits(p Piece) bool {
	size := 8 * p.Bytes()
	return p.Low%size == 0 && (p.Bits == size || p.Low+p.Bits == s.Bits)
}

func (c *candidate) add(p Piece) {
	c.Pieces = append(c.Pieces, p)
	for i := range p.Bits {
		c.gives.SetBit(c.gives, p.Low+i, 1)
	}
}

func (s *search) tryRead(t *tracer, move Move, results []write) {
	c := candidate{move, new(big.Int), big.NewInt(-1)}
	for _, w := range results {
		from, to := w.bits[0], &t.ports[w.port]
		if from.port < 0 || !s.holds(&t.ports[from.port]) || to.Read {
			return
		}
		piece := Piece{Operand: to.Operand, Half: to.Number, Low: from.index, Bits: run(w.bits)}
		if own := t.ports[from.port].Operand; !s.fits(piece) || c.Pieces != nil && own != c.Own {
			return
		}
		c.Own = t.ports[from.port].Operand
		c.add(piece)
	}
	if s.namesEveryRegister(&c.Move) {
		s.reads = append(s.reads, c)
	}
}

func (s *search) tryWrite(t *tracer, move Move, w *write) {
	if t.address != nil {
		if w.bits[0] == (bit{loaded, 0}) && run(w.bits) == s.Bits && s.Load == nil && s.namesEveryRegister(&move) {
			s.Load = &move
		}
		return
	}
	if port, ok := s.whole(t, w.bits); ok {
		if move.Source = t.ports[port].Operand; s.Copy == nil && s.namesEveryRegister(&move) {
			s.Copy = &move
		}
		return
	}
	if n, ok := number(w.bits); ok && n.IsZero() && s.Clear == nil && s.namesEveryRegister(&move) {
		s.Clear = &move
	}
	c := candidate{move, new(big.Int), new(big.Int)}
	for low := 0; low < s.Bits; {
		from, length := w.bits[low], 1
		switch {
		case from == bit{w.port, low}:
			c.keeps.SetBit(c.keeps, low, 1)
		case from.port >= 0 && from.index == 0 && t.ports[from.port].Kind == isa.XPort && t.ports[from.port].Operand >= 0:
			p := &t.ports[from.port]
			length = run(w.bits[low:])
			piece := Piece{Operand: p.Operand, Half: p.Number, Low: low, Bits: length}
			repeated := slices.ContainsFunc(c.Pieces, func(old Piece) bool { return old.Operand == p.Operand && old.Half == p.Number })
			if s.fits(piece) && !repeated {
				c.add(piece)
			}
		}
		low += length
	}
	if c.Pieces != nil && s.namesEveryRegister(&c.Move) {
		s.writes = append(s.writes, c)
	}
}

// namesEveryRegister reports whether the move says what each register operand is for.
func (s *search) namesEveryRegister(m *Move) bool {
	for i, o := range m.Instr.Operands {
		carries := slices.ContainsFunc(m.Pieces, func(p Piece) bool { return p.Operand == i })
		if o.Kind.IsRegister() && i != m.Own && i != m.Source && !carries {
			return false
		}
	}
	return true
}
