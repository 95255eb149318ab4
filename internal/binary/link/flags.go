package link

import (
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
)

// Flags that change nothing in a static program, and flags that ask for another kind of output.
const (
	ignoredFlags = ` static Bstatic dn non_shared Bdynamic dy start-group end-group ( ) as-needed no-as-needed nostdlib no-pie
		no-undefined no-dynamic-linker n nmagic X discard-locals EL g E export-dynamic no-export-dynamic warn-common warn-once
		no-warn-rwx-segments no-warn-execstack no-warn-mismatch check-sections sort-common cref build-id relax-gp no-relax-gp
		push-state pop-state no-demangle demangle no-color-diagnostics color-diagnostics nostartfiles O0 O1 O2 O3 v `
	ignoredWithValue = ` plugin plugin-opt hash-style sysroot rpath rpath-link dynamic-linker O G threads error-limit `
	refusedFlags     = ` r relocatable i shared Bshareable pie pic-executable q emit-relocs EB R just-symbols version-script `
)

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

func (c *Config) switches() map[string]*bool {
	return map[string]*bool{
		"gc-sections": &c.GCSections, "print-gc-sections": &c.PrintGCSections, "eh-frame-hdr": &c.FrameHeader,
		"s": &c.StripAll, "strip-all": &c.StripAll, "S": &c.StripDebug, "strip-debug": &c.StripDebug,
		"x": &c.DiscardLocals, "discard-all": &c.DiscardLocals, "allow-multiple-definition": &c.AllowDuplicates,
		"N": &c.WritableText, "omagic": &c.WritableText, "fatal-warnings": &c.FatalWarnings,
		"print-memory-usage": &c.PrintMemoryUsage, "whole-archive": &c.whole,
	}
}

const valueFlags = ` o output e entry T script L library-path l library Map u undefined require-defined defsym wrap m z b format oformat
	verilog-data-width Ttext Tdata Tbss Ttext-segment image-base section-start `

// ParseArgs adds a command line in the manner of GNU ld to c. Long flags take one dash or two.
func (c *Config) ParseArgs(args []string) error {
	switches := c.switches()
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if len(arg) < 2 || arg[0] != '-' {
			c.AddInput(Input{Name: arg})
			continue
		}
		name, value, joined := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
		positive, negated := strings.CutPrefix(name, "no-")
		switch {
		case switches[positive] != nil:
			*switches[positive] = !negated
			c.KeepSections = c.KeepSections || name == "no-gc-sections"
			continue
		case positive == "relax":
			c.NoRelax = negated
			continue
		case name == "M" || name == "print-map":
			c.MapFile = "-"
			continue
		case listed(ignoredFlags, name):
			continue
		case listed(refusedFlags, name):
			return diag.Usagef("%s is not supported: Rivet links static programs only", arg)
		case listed(valueFlags, name) || listed(ignoredWithValue, name):
		case arg[1] != '-' && strings.Contains("oeTLlumzG", arg[1:2]):
			name, value, joined = arg[1:2], arg[2:], true
		default:
			return unknownFlag(arg, name, switches)
		}
		if !joined {
			if i++; i == len(args) {
				return diag.Usagef("%s needs a value", arg)
			}
			value = args[i]
		}
		if err := c.set(name, value); err != nil {
			return err
		}
	}
	return nil
}

// AddInput appends an input, under the --whole-archive and --format settings now in force.
func (c *Config) AddInput(in Input) {
	in.Whole, in.Raw = c.whole, c.raw
	c.Inputs = append(c.Inputs, in)
}

func unknownFlag(arg, name string, switches map[string]*bool) error {
	known := strings.Fields(valueFlags)
	for name := range switches {
		known = append(known, name)
	}
	if near := diag.Nearest(name, slices.Values(known)); len(near) > 1 {
		return diag.Usagef("unknown linker flag %s; did you mean --%s?", arg, near)
	}
	return diag.Usagef("unknown linker flag %s", arg)
}

func (c *Config) set(name, value string) error {
	switch name {
	case "o", "output":
		c.Output = value
	case "e", "entry":
		c.Entry = value
	case "T", "script":
		c.AddInput(Input{Name: value, Script: true})
	case "L", "library-path":
		c.SearchDirs = append(c.SearchDirs, value)
	case "l", "library":
		c.AddInput(Input{Name: value, Search: true})
	case "Map":
		c.MapFile = value
	case "u", "undefined":
		c.Undefined = append(c.Undefined, value)
	case "require-defined":
		c.Required = append(c.Required, value)
	case "defsym":
		c.Definitions = append(c.Definitions, value)
	case "wrap":
		c.Wrap = append(c.Wrap, value)
	case "z":
		c.AllowDuplicates = c.AllowDuplicates || value == "muldefs"
		c.ExecStack = value == "execstack" || c.ExecStack && value != "noexecstack"
	case "m":
		if !strings.HasPrefix(value, "elf32lriscv") && !strings.HasPrefix(value, "elf64lriscv") {
			return diag.Usagef("-m takes elf32lriscv or elf64lriscv, not %s", value)
		}
		c.XLEN, _ = strconv.Atoi(value[3:5])
	case "b", "format":
		if format, _ := formatNamed(value); format != FormatELF && format != FormatBinary && value != "default" {
			return diag.Usagef("--format takes binary or default, not %s", value)
		}
		c.raw = value == "binary"
	case "oformat":
		var known bool
		if c.Format, known = formatNamed(value); !known {
			return diag.Usagef("--oformat takes elf, binary, ihex or verilog, not %s", value)
		}
	case "verilog-data-width":
		if c.VerilogWidth, _ = strconv.Atoi(value); !slices.Contains([]int{1, 2, 4, 8, 16}, c.VerilogWidth) {
			return diag.Usagef("--verilog-data-width takes 1, 2, 4, 8 or 16, not %s", value)
		}
	case "Ttext", "Tdata", "Tbss":
		return c.setAddress("."+name[1:], value)
	case "Ttext-segment", "image-base":
		return c.setAddress("", value)
	case "section-start":
		section, address, _ := strings.Cut(value, "=")
		return c.setAddress(section, address)
	}
	return nil
}

// setAddress places a section, or the whole image if section is "".
func (c *Config) setAddress(section, text string) error {
	address, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 64)
	switch {
	case err != nil:
		return diag.Usagef("%q is not a hexadecimal address", text)
	case section == "":
		c.ImageBase = &address
	case c.SectionStarts == nil:
		c.SectionStarts = map[string]uint64{section: address}
	default:
		c.SectionStarts[section] = address
	}
	return nil
}
