package link

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/binary/link/script"
)

// harmlessFlags take no value, and cannot change what a static program does. The keys say why.
var harmlessFlags = map[string]string{
	"about shared libraries, which are refused": `static Bstatic dn non_shared Bdynamic dy as-needed no-as-needed no-pie
		no-dynamic-linker E export-dynamic no-export-dynamic`,
	"what Rivet always does": `start-group end-group ( ) nostdlib nostartfiles no-undefined X discard-locals EL check-sections
		no-warn-rwx-segments no-warn-execstack no-demangle`,
	"about messages and listings":                           `warn-common warn-once no-warn-mismatch cref demangle color-diagnostics no-color-diagnostics v`,
	"only saves padding, or has no effect in GNU ld either": `n nmagic sort-common g O0 O1 O2 O3`,
}

const (
	// These are about shared libraries, about plugins (whose bitcode is refused), or about the linker's own running.
	// -G is for assemblers of other machines: here the compiler decides what is small.
	harmlessWithValue = `plugin plugin-opt hash-style rpath rpath-link dynamic-linker O G threads error-limit`
	// The keywords of -z that are about dynamic loading, or about how pages are shared and protected.
	harmlessKeywords = `now lazy relro norelro defs text notext combreloc nocombreloc separate-code noseparate-code common-page-size`

	refusedFlags = `shared Bshareable pie pic-executable q emit-relocs EB R just-symbols version-script`
)

func isHarmless(name string) bool {
	for _, flags := range harmlessFlags {
		if listed(flags, name) {
			return true
		}
	}
	return false
}

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

func (c *Config) switches() map[string]*bool {
	return map[string]*bool{
		"gc-sections": &c.GCSections, "print-gc-sections": &c.PrintGCSections, "eh-frame-hdr": &c.FrameHeader,
		"s": &c.StripAll, "strip-all": &c.StripAll, "S": &c.StripDebug, "strip-debug": &c.StripDebug,
		"x": &c.DiscardLocals, "discard-all": &c.DiscardLocals, "allow-multiple-definition": &c.AllowDuplicates,
		"N": &c.WritableText, "omagic": &c.WritableText, "fatal-warnings": &c.FatalWarnings,
		"print-memory-usage": &c.PrintMemoryUsage, "whole-archive": &c.whole,
		"r": &c.Partial, "i": &c.Partial, "relocatable": &c.Partial, "d": &c.AllocateCommons, "dc": &c.AllocateCommons, "dp": &c.AllocateCommons,
	}
}

const valueFlags = ` o output e entry T script L library-path l library Map u undefined require-defined defsym wrap m z b format oformat
	verilog-data-width Ttext Tdata Tbss Ttext-segment image-base section-start sort-section orphan-handling sysroot `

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
		case positive == "relax-gp":
			c.NoRelaxGP = negated
			continue
		case name == "push-state":
			c.savedWhole = append(c.savedWhole, c.whole)
			continue
		case name == "pop-state":
			last := len(c.savedWhole) - 1
			if last < 0 {
				return diag.Usagef("no --push-state comes before --pop-state")
			}
			c.whole, c.savedWhole = c.savedWhole[last], c.savedWhole[:last]
			continue
		case name == "build-id": // its value is optional, so it never takes the next argument
			value, joined = cmp.Or(value, "sha1"), true
		case name == "M" || name == "print-map":
			c.MapFile = "-"
			continue
		case isHarmless(name):
			continue
		case listed(refusedFlags, name):
			return diag.Usagef("%s is not supported: Rivet links static programs only", arg)
		case listed(valueFlags, name) || listed(harmlessWithValue, name):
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
	case "sysroot":
		c.Sysroot = value
	case "build-id":
		if c.BuildID = value; value == "none" {
			c.BuildID = ""
		} else if buildID(value, nil) == nil {
			return diag.Usagef("--build-id takes sha1, md5, none or hexadecimal digits after 0x, not %s", value)
		}
	case "sort-section":
		c.SortSections = map[string]script.Order{"name": script.ByName, "alignment": script.ByAlignment}[value]
		if c.SortSections == script.Unsorted {
			return diag.Usagef("--sort-section takes name or alignment, not %s", value)
		}
	case "orphan-handling":
		i := slices.Index(orphanHandlings[:], value)
		if i < 0 {
			return diag.Usagef("--orphan-handling takes place, warn, error or discard, not %s", value)
		}
		c.Orphans = OrphanHandling(i)
	case "z":
		return c.setKeyword(value)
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

// setKeyword applies what follows -z.
func (c *Config) setKeyword(text string) error {
	switch keyword, value, _ := strings.Cut(text, "="); {
	case keyword == "muldefs":
		c.AllowDuplicates = true
	case keyword == "execstack" || keyword == "noexecstack":
		c.ExecStack = keyword == "execstack"
	case keyword == "max-page-size":
		size, err := strconv.ParseUint(value, 0, 64)
		if err != nil || size == 0 || !isAlignment(size) {
			return diag.Usagef("-z max-page-size takes a power of two up to %d, not %s", maxAlign, value)
		}
		c.PageSize = size
	case !listed(harmlessKeywords, keyword):
		return diag.Usagef("-z %s is not supported", text)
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
