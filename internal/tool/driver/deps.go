package driver

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// DependencyFlags are -MD and its kin.
type DependencyFlags struct {
	Write      bool // beside the ordinary output
	SkipSystem bool
	Phony      bool
	File       string
	Targets    []string
}

func quoteForMake(path string) string {
	return strings.NewReplacer(" ", `\ `, "\t", "\\\t", "#", `\#`, "$", "$$").Replace(path)
}

// makeRule returns the rule that says what the target was built from: the source, the files that it
// includes, and the descriptions.
func (j *Job) makeRule(target, source string, included []string) []byte {
	var rest []string
	descriptions := j.Exts
	if j.Core != nil && j.Core.Source != nil {
		descriptions = append(slices.Clip(descriptions), j.Core.Source.Name)
	}
	seen := map[string]bool{source: true, "-": true}
	for _, path := range slices.Concat(included, descriptions) {
		skipped := j.Deps.SkipSystem && !slices.Contains(descriptions, path) && j.isSystemHeader(path)
		if !seen[path] && !skipped {
			seen[path], rest = true, append(rest, quoteForMake(path))
		}
	}
	rule := cmp.Or(strings.Join(j.Deps.Targets, " "), quoteForMake(target)) + ":"
	if source != "-" {
		rule += " " + quoteForMake(source)
	}
	rule = strings.Join(append([]string{rule}, rest...), " \\\n  ") + "\n"
	if j.Deps.Phony && len(rest) > 0 {
		rule += "\n" + strings.Join(rest, ":\n\n") + ":\n"
	}
	return []byte(rule)
}

func (j *Job) isSystemHeader(path string) bool {
	path = filepath.ToSlash(filepath.Clean(path))
	stock := []string{"/usr/include", "/usr/lib", "/usr/riscv64-linux-gnu", j.libcRoot()}
	return strings.Contains(path, "/lib/clang/") || slices.ContainsFunc(append(stock, j.systemDirs...), func(dir string) bool {
		return strings.HasPrefix(path, filepath.ToSlash(filepath.Clean(dir))+"/")
	})
}
