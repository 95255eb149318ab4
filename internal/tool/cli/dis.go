package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/binary/disasm"
	"rivet/internal/binary/obj"
	"rivet/internal/isa"
	"rivet/internal/sim"
)

// disCommand holds the flags and the state of `rivet dis`.
type disCommand struct {
	target  targetFlags
	options disasm.Options
	raw     bool
	base    uint64
	colour  string
	styles  []string

	cmd    *cobra.Command
	lister *disasm.Lister
	sets   map[string]*isa.Set // by architecture and embedded descriptions, which an archive's members share
}

func newDisCommand() *cobra.Command {
	d := &disCommand{sets: map[string]*isa.Set{}}
	cmd := &cobra.Command{
		Use:   "dis [flags] FILE...",
		Short: "Disassemble objects, programs, archives or raw bytes",
		Long: `Disassemble objects, programs, archives or raw bytes, in the layout of objdump.

A file's own attributes and embedded descriptions say which instructions it may hold.
A word that none of them describes is shown as .insn.`,
		Example: `  rivet dis a.out
  rivet dis --symbol main --no-aliases main.o
  rivet dis --raw --base 0x80000000 -march=rv32imc firmware.bin`,
		Args: cobra.MinimumNArgs(1),
		RunE: d.run,
	}
	d.target.addTo(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&d.raw, "raw", false, "read each file as bare instructions, even if it looks like ELF")
	flags.Uint64Var(&d.base, "base", 0, "the `ADDRESS` of the first raw byte")
	flags.StringSliceVar(&d.options.Symbols, "symbol", nil, "show only the function `NAME` (repeatable)")
	flags.StringSliceVarP(&d.options.Sections, "section", "j", nil, "show only the section `NAME` (repeatable)")
	flags.BoolVarP(&d.options.All, "disassemble-all", "D", false, "read sections of data as instructions too")
	flags.BoolVar(&d.options.NoAliases, "no-aliases", false, "show instructions as encoded: c.addi, and addi rather than mv")
	flags.BoolVar(&d.options.NoBytes, "no-show-raw-insn", false, "leave out the bytes of each instruction")
	flags.StringVar(&d.colour, "color", "auto", "`WHEN` to use colour: auto, always or never")
	// What objdump's users type by habit.
	flags.StringSliceVarP(&d.styles, "disassembler-options", "M", nil, "")
	flags.BoolP("disassemble", "d", false, "")
	flags.BoolP("reloc", "r", false, "")
	for _, name := range []string{"disassembler-options", "disassemble", "reloc"} {
		flags.Lookup(name).Hidden = true
	}
	return cmd
}

func (d *disCommand) run(cmd *cobra.Command, paths []string) error {
	switch d.colour {
	case "auto":
		d.options.Colour = term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	case "always", "never":
		d.options.Colour = d.colour == "always"
	default:
		return diag.Usagef("--color takes auto, always or never")
	}
	for _, style := range d.styles {
		if d.options.NoAliases = true; style != "no-aliases" {
			return diag.Usagef("-M takes only no-aliases")
		}
	}
	d.cmd, d.lister = cmd, disasm.NewLister(cmd.OutOrStdout(), d.options)
	var err error
	for i := 0; i < len(paths) && err == nil; i++ {
		err = d.listFile(paths[i])
	}
	if chosen := slices.Concat(d.options.Symbols, d.options.Sections); err == nil && len(chosen) > 0 && d.lister.Shown == 0 {
		err = fmt.Errorf("no code is named %s", strings.Join(chosen, " or "))
	}
	return cmp.Or(err, d.lister.Flush())
}

func (d *disCommand) listFile(path string) error {
	data, err := fileio.Read(path)
	hasNoFormat := !obj.IsELF(data) && !obj.IsArchive(data)
	meantAsRaw := d.target.march != "" || filepath.Ext(path) == ".bin"
	switch {
	case err != nil:
		return err
	case d.raw || hasNoFormat && meantAsRaw:
		set, err := d.target.load(d.cmd, "")
		if err == nil {
			d.lister.Raw(path, data, d.base, set)
		}
		return err
	case obj.IsArchive(data):
		return d.listArchive(path, data)
	case !obj.IsELF(data):
		return diag.Errorf(diag.Pos{File: path}, "this is neither an ELF file nor an archive").
			Notef("to read it as bare instructions, give --raw")
	}
	return d.listObject(path, path, data)
}

func (d *disCommand) listArchive(path string, data []byte) error {
	archive, err := obj.ParseArchive(path, data)
	if err != nil {
		return err
	}
	members, err := archive.Members()
	if err != nil {
		return err
	}
	d.lister.Heading("In archive %s:", path)
	for _, m := range members {
		if archive.Thin {
			member := m.Name
			if !filepath.IsAbs(member) {
				member = filepath.Join(filepath.Dir(path), member)
			}
			if m.Data, err = fileio.Read(member); err != nil {
				return err
			}
		}
		if !obj.IsELF(m.Data) {
			continue // such as the metadata in Rust's archives
		}
		if err := d.listObject(m.Name, path+"("+m.Name+")", m.Data); err != nil {
			return err
		}
	}
	return nil
}

func (d *disCommand) listObject(name, path string, data []byte) error {
	file, err := obj.Parse(path, data)
	if err != nil {
		return err
	}
	set, err := d.setFor(path, file)
	if err == nil {
		d.lister.File(name, file, set)
	}
	return err
}

// setFor returns the instructions that a file says it may hold.
func (d *disCommand) setFor(path string, file *obj.File) (*isa.Set, error) {
	key := fmt.Sprint(file.XLEN)
	for _, s := range file.Sections {
		if s.Type == obj.SectionAttributes || s.Name == obj.DescriptionsSection {
			key += string(s.Data)
		}
	}
	if set := d.sets[key]; set != nil {
		return set, nil
	}
	files, err := isa.ReadFiles(d.target.exts)
	if err != nil {
		return nil, err
	}
	config := isa.Config{March: d.target.march, Files: files, Experimental: d.target.experimental}
	// What mapping symbols add holds only where they stand, which the lister follows. SetOf reports bad attributes.
	if attributes, _ := file.Attributes(); config.March == "" && attributes.Arch() != "" {
		config.March, config.Lenient = attributes.Arch(), true
		if file.Flags&obj.FlagRVC != 0 {
			config.March += "_zca"
		}
	}
	set, notes, err := sim.SetOf(path, file, config)
	if err != nil {
		return nil, err
	}
	report(d.cmd, notes)
	d.sets[key] = set
	return set, nil
}
