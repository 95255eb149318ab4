// Package rtl exports an extension as Verilog: the unit, a wrapper for a core's interface, and a bench for either.
package rtl

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"

	"rivet/internal/base/diag"
	"rivet/internal/hardware"
	"rivet/internal/hardware/netlist"
	"rivet/internal/hardware/unit"
	"rivet/internal/hardware/verilog"
	"rivet/internal/isa/core"
	"rivet/internal/tool/export"
)

// Options say what to export.
type Options struct {
	// Interface is the core's own if it is empty, and plain if no core is given either.
	Interface core.Interface
	// Core decides how the logic is cut into cycles. Nil is the first bundled one with the interface, or the default.
	Core *core.Core

	Seed  uint64 // of a bench
	Count int    // its rows for each instruction
}

// Interfaces lists the values of Options.Interface.
var Interfaces = []core.Interface{core.Plain, core.PCPI, core.CFU, core.CVXIF}

//go:embed *.v.tmpl
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"range_": verilog.Range}).ParseFS(files, "*.v.tmpl"))
})

var text = verilog.Text{Comment: export.Comment, Identifier: export.Identifier}

// design is an extension's unit, behind an interface. The templates read it.
type design struct {
	Options
	*unit.Unit
	variant export.Variant
	Name    string // which the modules' names begin with
	Heading string
}

func newDesign(d *export.Description, o Options) (*design, error) {
	if err := o.complete(); err != nil {
		return nil, err
	}
	v := d.For(o.Core)
	if o.Interface != core.Plain {
		// The cores that have the standard interfaces are RV32.
		v = d.Variants[0]
	}
	whole, problems := hardware.PlanExtension(o.Core, v.Set, v.Extension)
	if problems = append(problems, checkInterface(o.Interface, whole)...); problems != nil {
		return nil, problems
	}
	d.Warnings = append(d.Warnings, whole.Warnings...)
	for _, in := range whole.Instrs {
		if o.Interface == core.CVXIF && len(in.Reads) > 2 {
			d.Warnf(&in.Instr.Form, "it needs a core with X_NUM_RS = 3 that forwards rs3, which some do not")
		}
	}
	const longestName = 200
	name := export.Identifier(d.Name)
	heading := export.Comment(verilog.Quote, d.Heading()+"\n"+d.Doc)
	return &design{o, whole.Unit(HiddenBits(o.Interface)), v, name[:min(len(name), longestName)], heading}, nil
}

func (o *Options) complete() error {
	switch {
	case o.Interface == "" && o.Core != nil:
		o.Interface = o.Core.Attachment.Interface
	case o.Interface == "":
		o.Interface = core.Plain
	case !slices.Contains(Interfaces, o.Interface):
		return diag.Usagef("%q is no interface; the interfaces are plain, pcpi, cfu and cvxif", o.Interface)
	}
	for _, name := range core.Bundled() {
		if o.Core != nil || o.Interface == core.Plain {
			break
		}
		c, err := core.Named(name)
		if err != nil {
			return err
		}
		if c.Attachment.Interface == o.Interface {
			o.Core = c
		}
	}
	if o.Core == nil {
		o.Core = core.Default()
	}
	return nil
}

// Verilog returns the unit, and its wrapper for any interface but the plain one.
func Verilog(d *export.Description, o Options) (string, error) {
	design, err := newDesign(d, o)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = templates().ExecuteTemplate(&out, "file.v.tmpl", design)
	return out.String(), err
}

// Top returns the name of the outermost module.
func (d *design) Top() string {
	if d.Interface == core.Plain {
		return d.Name + "_unit"
	}
	return d.Name + "_" + string(d.Interface)
}

// CoreName returns the core's name as a word that is safe in a comment.
func (d *design) CoreName() string { return export.Identifier(d.Core.Name) }

// UnitModule and DecoderModule return those modules.
func (d *design) UnitModule() string { return verilog.Module(d.Name+"_unit", d.Netlist, text) }

func (d *design) DecoderModule() string {
	return verilog.Module(d.Name+"_decoder", unit.Decoder(d.Plans), text)
}

// Has reports whether the unit has a port.
func (d *design) Has(port string) bool { return d.Port(port) != nil }

// Sources returns how many registers CV-X-IF passes: its X_NUM_RS.
func (d *design) Sources() int {
	if d.Has(netlist.ReadPort(2)) {
		return 3
	}
	return 2
}

// Instance returns the unit within a wrapper, given each input's name and its value in turn. Its outputs get wires of
// their own names, and rd and rd_write are there even if the unit has none.
func (d *design) Instance(inputs ...string) string {
	var wires strings.Builder
	var connections, unused []string
	for pair := range slices.Chunk(inputs, 2) {
		if d.Has(pair[0]) {
			connections = append(connections, fmt.Sprintf(".%s(%s)", pair[0], pair[1]))
		} else {
			unused = append(unused, pair[1])
		}
	}
	for _, p := range d.Ports {
		if p.Output {
			fmt.Fprintf(&wires, "    wire %s%s;\n", verilog.Range(len(p.Signal)), p.Name)
			connections, unused = append(connections, fmt.Sprintf(".%s(%[1]s)", p.Name)), append(unused, p.Name)
		}
	}
	if !d.Has("rd") {
		fmt.Fprintf(&wires, "    wire rd_write = 1'b0;\n    wire %srd = %d'd0;\n", verilog.Range(d.XLEN), d.XLEN)
		unused = append(unused, "rd_write")
	}
	return fmt.Sprintf("%s    %s_unit core (\n        %s\n    );\n    wire unused = &{1'b0, %s};",
		&wires, d.Name, strings.Join(connections, ",\n        "), strings.Join(unused, ", "))
}

// LastSource returns the index of the last of those registers.
func (d *design) LastSource() int { return d.Sources() - 1 }
