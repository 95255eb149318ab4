package sim

import (
	"io"

	"github.com/google/pprof/profile"
)

// WriteProfile writes Counts as a pprof profile: a sample for each address, labelled with its mnemonic.
func (m *Machine) WriteProfile(w io.Writer) error {
	mapping := &profile.Mapping{ID: 1, Limit: m.Mem.Size(), File: m.Program.Name, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}
	p := &profile.Profile{
		SampleType:        []*profile.ValueType{{Type: "instructions", Unit: "count"}, {Type: "cycles", Unit: "count"}},
		DefaultSampleType: "instructions",
		Mapping:           []*profile.Mapping{mapping},
	}
	functions := map[[2]string]*profile.Function{}
	for _, c := range m.Counts() {
		name := m.Program.functionName(c.PC)
		file, line := m.Program.LineAt(c.PC)
		function := functions[[2]string{name, file}]
		if function == nil {
			function = &profile.Function{ID: uint64(len(p.Function) + 1), Name: name, SystemName: name, Filename: file}
			functions[[2]string{name, file}], p.Function = function, append(p.Function, function)
		}
		location := &profile.Location{
			ID: uint64(len(p.Location) + 1), Mapping: mapping, Address: c.PC,
			Line: []profile.Line{{Function: function, Line: int64(line)}},
		}
		p.Location = append(p.Location, location)
		p.Sample = append(p.Sample, &profile.Sample{
			Location: []*profile.Location{location},
			Value:    []int64{int64(c.Times), int64(c.Cycles())},
			Label:    map[string][]string{"mnemonic": {c.Instr.Mnemonic}},
		})
	}
	return p.Write(w)
}
