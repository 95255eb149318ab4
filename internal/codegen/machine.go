package codegen

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/codegen/idiom"
	"rivet/internal/codegen/intfloat"
	"rivet/internal/codegen/intrinsics"
	"rivet/internal/codegen/ownfiles"
	"rivet/internal/codegen/riscv"
	"rivet/internal/hardware"
	"rivet/internal/ir"
	"rivet/internal/isa"
	"rivet/internal/isa/core"
)

// machine is what a function is compiled for. It does not change once made.
type machine struct {
	target    *riscv.Target
	names     *intrinsics.Table
	matches   *idiom.Table
	ownFiles  *ownfiles.Table
	intFloats *intfloat.Table
	loops     *loopMeans
}

func (c *compilation) newMachine(set *isa.Set, features riscv.Features) (*machine, error) {
	o := &c.options
	model := o.Core
	switch {
	case model == nil:
		model = hardware.Bind(core.Default(), set)
	case model.Set != set:
		model = hardware.Bind(model.Core, set)
	}
	target, err := riscv.NewTarget(riscv.Options{
		Set: set, ABI: o.ABI, Core: model, Features: features, Size: o.Size, PIC: o.PIC, CodeModel: o.CodeModel,
		FramePointer: o.FramePointer, Expand: o.Expand, Verify: o.Verify,
	})
	if err != nil {
		return nil, err
	}
	if o.Report != nil && target.Vectors() != nil {
		target.Vectors().Explain(o.Report.Mnemonic, o.Report.Miss)
	}
	matches := idiom.NewTable(set, idiom.Options{Machine: target.Legal(), Costs: target.Patterns().Costs, Expand: o.Expand, Report: o.Report})
	return &machine{target, intrinsics.NewTable(set, o.Expand), matches, ownfiles.NewTable(set, model, o.Expand), intfloat.NewTable(set, o.Expand), findLoopMeans(set, o.Expand)}, nil
}

// machineCache finds each function's machine from its "target-features". Those list all that the
// function may use; what they add to the module's own list, or drop from it, is added to or dropped
// from the set that the command line chose.
type machineCache struct {
	*compilation
	byFeatures map[string]*machine
}

func (c *compilation) newMachineCache() *machineCache {
	return &machineCache{c, map[string]*machine{}}
}

func (c *machineCache) of(g *ir.Global) (*machine, error) {
	if m := c.byFeatures[g.Features]; m != nil {
		return m, nil
	}
	features, extensions := riscv.ParseFeatures(g.Features)
	m := c.machine
	set, err := c.setFor(extensions)
	if err == nil && (set != c.options.Set || features != c.features) {
		m, err = c.newMachine(set, features)
	}
	if err != nil {
		return nil, c.blame(g, err)
	}
	c.byFeatures[g.Features] = m
	return m, nil
}

func (c *machineCache) blame(g *ir.Global, err error) error {
	d, ok := errors.AsType[*diag.Diagnostic](err)
	if !ok || c.module.Source == nil {
		return err
	}
	return c.module.Source.LineErrorf(int(g.Line), "the target of %s cannot be had: %s", g.Name, d.Message)
}

// setFor returns the instructions of a function whose features name some extensions.
func (c *machineCache) setFor(names []string) (*isa.Set, error) {
	set := c.options.Set
	if len(bundled(names)) == 0 && !slices.Contains(names, "i") || c.module.Arch == "" || slices.Equal(extensionsOf(c.module.Arch), bundled(names)) {
		return set, nil
	}
	// Loading completes each list with what its members imply.
	module, err := isa.Load(isa.Config{March: c.module.Arch, Lenient: true})
	if err != nil {
		return nil, err
	}
	base := "i"
	if slices.Contains(names, "e") {
		base = "e"
	}
	load := func(config isa.Config, names []string) (*isa.Set, error) {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "i" || name == "e" })
		config.March, config.Lenient = strings.Join(slices.Insert(names, 0, fmt.Sprint("rv", set.XLEN, base)), "_"), true
		return isa.Load(config)
	}
	function, err := load(isa.Config{}, bundled(names))
	if err != nil {
		return nil, err
	}
	dropped := func(name string) bool { return module.Has(name) && !function.Has(name) }
	var wanted []string
	for _, e := range function.Extensions {
		if !module.Has(e.Name) && !set.Has(e.Name) {
			wanted = append(wanted, e.Name)
		}
	}
	changed := len(wanted) > 0 || function.NumX() < module.NumX()
	for _, e := range set.Extensions {
		switch {
		case e.User:
		case dropped(e.Name) || slices.ContainsFunc(e.Requires, dropped):
			changed = true
		default:
			wanted = append(wanted, e.Name)
		}
	}
	if !changed {
		return set, nil
	}
	if set.NumX() < function.NumX() {
		base = "e"
	}
	config := set.Config()
	config.Files = slices.DeleteFunc(slices.Clone(config.Files), func(file *diag.Source) bool {
		return slices.ContainsFunc(set.UserExtensions(), func(e *isa.Extension) bool {
			return e.Source == file && slices.ContainsFunc(e.Requires, dropped)
		})
	})
	return load(config, wanted)
}

// bundled returns, sorted, the names that Rivet has a description for. The base is left out.
func bundled(names []string) []string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "i" || !isa.IsBundled(name) })
	slices.Sort(names)
	return slices.Compact(names)
}

// extensionsOf returns the bundled extensions that an arch string names, without those that they imply.
func extensionsOf(arch string) []string {
	var names []string
	for part := range strings.SplitSeq(arch[min(len(arch), len("rv64")):], "_") {
		const digits = "0123456789"
		if name, versioned := strings.CutSuffix(strings.TrimRight(part, digits), "p"); versioned && strings.TrimRight(name, digits) != name {
			part = strings.TrimRight(name, digits)
		}
		if strings.IndexAny(part, "zsx") == 0 {
			names = append(names, part)
		} else {
			names = append(names, strings.Split(part, "")...)
		}
	}
	return bundled(names)
}
