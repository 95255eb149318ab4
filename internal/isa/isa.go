// Package isa turns descriptions into what the tools need: instructions with their syntax, encoding
// and behaviour. It is the door to the packages below it, which a description goes through in turn:
//
//	syntax   parses the text
//	declare  enables extensions and reads their declarations, which gives a Set
//	check    judges a user's files as a whole
//	lower    turns a body into IR, when its behaviour is first asked for
//
// Package model is what they fill in, and package bundled has the standard descriptions. None of them
// knows an instruction by name.
package isa

import (
	"cmp"
	"strings"

	"rivet/internal/isa/bundled"
	"rivet/internal/isa/check"
	"rivet/internal/isa/declare"
	"rivet/internal/isa/lower"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
)

// Load returns the set for a configuration. It checks users' files in full (types, encodings,
// collisions and tests), so that every tool refuses a description in the same words. The error is
// a diag.List.
func Load(config Config) (*Set, error) {
	config.March = cmp.Or(config.March, DefaultMarch)
	l := declare.Load(config)
	if l.Problems.Err() == nil {
		lower.Attach(l)
		l.Try(func() { check.All(l) })
	}
	if l.Problems.Err() != nil {
		return nil, l.Problems
	}
	l.Set.Warnings = l.Problems
	return l.Set, nil
}

// IsBundled reports whether -march can enable an extension, named in lower case.
func IsBundled(name string) bool { return bundled.Has(name) }

// DefaultMarch is the -march string when nothing names one.
const DefaultMarch = "rv64gc"

// ReadFiles reads description files for Config.Files. Each `include` line is replaced by the text
// that it names, so that whatever embeds, compares or caches a description has all of it. Errors
// still point into the files as they were written.
func ReadFiles(paths []string) ([]*diag.Source, error) {
	var sources []*diag.Source
	for _, path := range paths {
		source, err := fileio.ReadText(path)
		if err == nil && strings.Contains(source.Text, "include") {
			source, err = declare.MakeWhole(source)
		}
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}

// CheckConfigs returns the configurations on which `rivet check` judges some files when it is not
// given -march: gcv and whatever else they require, at each register width that they allow.
func CheckConfigs(files []*diag.Source) ([]Config, error) { return declare.Configs(files) }

// Provider returns a bundled extension that has an instruction or alias with a mnemonic at a
// register width, or nil. The first call loads every extension, so it is meant for errors.
func Provider(xlen int, mnemonic string) *Extension { return declare.Provider(xlen, mnemonic) }
