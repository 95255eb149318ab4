package declare

import (
	"fmt"
	"slices"
	"strings"

	"rivet/internal/isa/bundled"
	"rivet/internal/isa/model"

	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
)

// Configs returns the configurations on which `rivet check` judges some files when it is not
// given -march: gcv and whatever else they require, at each register width that they allow.
func Configs(files []*diag.Source) ([]model.Config, error) {
	var decls []*syntax.Extension
	var problems diag.List
	for _, source := range files {
		if d := syntax.Catch(func() { decls = append(decls, parseUserFile(source)) }); d != nil {
			problems = append(problems, d)
		}
	}
	if problems != nil {
		return nil, problems
	}
	var configs []model.Config
	for _, xlen := range [...]int{32, 64} {
		config := model.Config{March: fmt.Sprintf("rv%dgcv", xlen), Experimental: true}
		allowed := allowedAt(decls, xlen)
		for i, decl := range decls {
			if allowed[i] {
				config.Files = append(config.Files, files[i])
				config.March += marchSuffix(decl)
			}
		}
		if config.Files != nil {
			configs = append(configs, config)
		}
	}
	for i, decl := range decls {
		if !slices.ContainsFunc(configs, func(c model.Config) bool { return slices.Contains(c.Files, files[i]) }) {
			return nil, decl.Errorf("%s requires both rv32 and rv64, which no core is", decl.Text).Notef("to allow both, name neither")
		}
	}
	return configs, nil
}

// allowedAt says which of the extensions a register width allows, given what they require.
func allowedAt(decls []*syntax.Extension, xlen int) []bool {
	barred := map[string]bool{}
	allowed := make([]bool, len(decls))
	for changed := true; changed; {
		changed = false
		for i, decl := range decls {
			allowed[i] = !slices.ContainsFunc(required(decl), func(name string) bool {
				known := bundled.Extension(name)
				return barred[name] || namesOtherWidth(name, xlen) || known != nil && !allowsWidth(known, xlen)
			})
			if name := strings.ToLower(decl.Text); !allowed[i] && !barred[name] {
				barred[name], changed = true, true
			}
		}
	}
	return allowed
}

// marchSuffix names the bundled extensions that a user's requires beyond gcv.
func marchSuffix(decl *syntax.Extension) string {
	suffix := ""
	for _, name := range required(decl) {
		if e := bundled.Extension(name); e != nil && e.Experimental {
			suffix += fmt.Sprintf("_%s%dp%d", name, e.Major, e.Minor)
		} else if e != nil && (len(name) > 1 || name == "b") {
			suffix += "_" + name
		}
	}
	return suffix
}
