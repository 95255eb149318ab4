package export

import (
	"cmp"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/isa/syntax"
)

// Load reads the description in source, beside the files that config already has. Without a March
// it is loaded at each width as "rivet check" loads it or, if it collides there, on top of only what it requires.
func Load(source *diag.Source, config isa.Config) (*Description, error) {
	file, err := syntax.Skim(source)
	if err != nil {
		return nil, err
	}
	if len(file.Extensions) == 0 {
		return nil, source.Errorf(0, "the file declares no extension")
	}
	d, declared := new(Description), file.Extensions[0]
	name := strings.ToLower(declared.Text)
	if config.Files = append(slices.Clip(config.Files), source); config.March != "" {
		return d, d.add(name, config)
	}
	configs, err := isa.CheckConfigs(config.Files)
	if err != nil {
		return nil, err
	}
	for _, full := range configs {
		if !slices.Contains(full.Files, source) {
			continue
		}
		least := full
		least.March, least.Lenient = full.March[:len("rv32")]+"i"+requirements(declared), true
		if err := d.add(name, full); err != nil && d.add(name, least) != nil {
			return nil, err
		}
	}
	return d, nil
}

// requirements names the bundled extensions that a user's requires, as the end of a -march string.
func requirements(e *syntax.Extension) (suffix string) {
	for _, decl := range e.Decls {
		if r, ok := decl.(*syntax.Requires); ok {
			for _, word := range r.Names {
				if name := strings.ToLower(word.Text); isa.IsBundled(name) {
					suffix += "_" + name
				}
			}
		}
	}
	return suffix
}

// LoadBundled is Load for an extension that comes with Rivet.
func LoadBundled(name string, config isa.Config) (*Description, error) {
	widths := [][]string{{"rv32gc", "rv32i"}, {"rv64gc", "rv64i"}}
	if config.March != "" {
		widths = [][]string{{config.March}}
	}
	config.Lenient = true // an experimental one is named without its version
	d := new(Description)
	var failure error
	for _, bases := range widths {
		for _, base := range bases {
			config.March = base + "_" + name
			err := d.add(name, config)
			if failure = cmp.Or(failure, err); err == nil {
				break
			}
		}
	}
	if d.Variants == nil {
		return nil, failure
	}
	return d, nil
}

// add loads a further variant.
func (d *Description) add(name string, config isa.Config) error {
	set, err := isa.Load(config)
	if err != nil {
		return err
	}
	d.Extension = set.Extension(name)
	d.Variants = append(d.Variants, Variant{d.Extension, set})
	return nil
}
