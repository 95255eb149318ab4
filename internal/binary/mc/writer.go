package mc

// Writer takes tables, whether they go into a unit or into assembly text.
type Writer interface {
	Switch(SectionSpec)
	NewLabel() Symbol
	Label(Symbol)
	Align(bytes int64)
	Data(size int, v Value)
	ULEB128(Value)
	Text(string)
}

// Direct is the Writer that fills a unit.
type Direct struct {
	*Unit
	*Stream
}

// NewDirect returns a writer, which is in no section yet.
func NewDirect(u *Unit) *Direct { return &Direct{Unit: u} }

// Switch directs what follows to a section.
func (d *Direct) Switch(spec SectionSpec) { d.Stream = &d.Unit.Section(spec).Stream }

// Align pads with zeros.
func (d *Direct) Align(bytes int64) { d.Stream.Align(bytes, 0, bytes) }

// ULEB128 appends an unsigned number of variable length.
func (d *Direct) ULEB128(v Value) { d.LEB128(v, false) }
