package core

import (
	"maps"
	"math/bits"
	"slices"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/isa"
	"rivet/internal/isa/syntax"
)

// Limits on a description.
const (
	MaxCycles     = 1 << 16 // of any one figure
	maxLines      = 4096
	maxReadOffset = 8
	maxCacheSize  = 1 << 24
	maxWays       = 16
	maxWindow     = 8 // what Pipeline.stores holds
	maxEntries    = 1 << 16
)

func load(source *diag.Source) (c *Core, err error) {
	file, err := syntax.ParseCore(source)
	if err != nil {
		return nil, err
	}
	if len(file.Lines) > maxLines {
		return nil, file.Lines[maxLines].Errorf("the core has more than the limit of %d lines", maxLines)
	}
	if problem := syntax.Catch(func() { c = declareAll(file) }); problem != nil {
		return nil, problem
	}
	return c, nil
}

// declareAll reads the lines in order, so that a later one overrides an earlier one. As in the parser,
// the first error ends the work by a panic.
func declareAll(file *syntax.Core) *Core {
	c := &Core{Attachment: Attachment{Interface: Plain}, constants: map[string]*syntax.Expr{}}
	lines := file.Lines
	if len(lines) > 0 && lines[0].Text == "from" {
		c, lines = inherit(lines[0]), lines[1:]
	}
	c.Name, c.Title = file.Text, file.Title
	// Names come first, so that their order is free and a core can change those of its base.
	for _, line := range lines {
		if line.Text == "let" {
			expect(line, "let NAME = VALUE")
			c.constants[line.Subjects[0].Text] = line.Value
		}
	}
	for _, line := range lines {
		c.declare(line)
	}
	for i := range c.rules {
		c.rules[i].compile(c)
	}
	return c
}

func inherit(line *syntax.CoreLine) *Core {
	expect(line, "from NAME")
	base, err := Named(choose(line.Subjects[0].Word, "bundled core", Bundled()...))
	if err != nil {
		panic(err)
	}
	return base
}

// forms shows how each line is written. expect reads the parts that a line must have from it.
var forms = map[string]string{
	"from": "from NAME", "let": "let NAME = VALUE", "march": "march NAME", "depth": "depth = VALUE", "trap": "trap = VALUE",
	"cycles": "cycles CLASS, ... = VALUE", "latency": "latency CLASS, ... = VALUE", "penalty": "penalty CLASS, ... = VALUE",
	"reads": "reads [ROLE of] CLASS, ... = VALUE", "straddle": "straddle = VALUE", "misaligned": "misaligned = VALUE",
	"interlock": "interlock NAME", "wait": "wait NAME = VALUE",
	"predictor": "predictor NAME: PROPERTY VALUE", "cache": "cache NAME: PROPERTY VALUE", "attach": "attach NAME: PROPERTY VALUE",
}

func expect(line *syntax.CoreLine, form string) {
	has := func(part string) bool { return strings.Contains(form, part) }
	subjects := len(line.Subjects) == 0
	switch {
	case has("CLASS"):
		subjects = len(line.Subjects) > 0
	case has("NAME"):
		subjects = len(line.Subjects) == 1
	}
	value := has("=") == (line.Value != nil)
	strayParts := line.Role.Text != "" && !has("ROLE") || line.Properties != nil && !has(":")
	if !subjects || !value || strayParts {
		panic(line.Errorf("this line is written as: %s", form))
	}
}

func (c *Core) declare(line *syntax.CoreLine) {
	keyword := line.Text
	if forms[keyword] == "" {
		panic(unknown(line.Word, "keyword", slices.Sorted(maps.Keys(forms))))
	}
	if keyword == "misaligned" && len(line.Subjects) > 0 {
		expect(line, "misaligned NAME")
		choose(line.Subjects[0].Word, "word", "traps")
		c.TrapsMisaligned, c.Misaligned = true, 0
		return
	}
	expect(line, forms[keyword])
	var subject syntax.Word
	if len(line.Subjects) > 0 {
		subject = line.Subjects[0].Word
	}
	switch keyword {
	case "from":
		panic(line.Errorf("from must be the first line after core"))
	case "march":
		c.March = subject.Text
	case "depth":
		c.Depth = c.number(line.Value, 0, MaxCycles)
	case "trap":
		c.Trap = c.number(line.Value, 0, MaxCycles)
	case "misaligned":
		c.TrapsMisaligned, c.Misaligned = false, c.number(line.Value, 0, MaxCycles)
	case "interlock":
		c.InterlockWrites = choose(subject, "interlock", "reads", "writes") == "writes"
	case "wait":
		*ofPort(subject, &c.FetchWait, &c.DataWait) = c.number(line.Value, 0, MaxCycles)
	case "cache":
		c.declareCache(line, ofPort(subject, &c.FetchCache, &c.DataCache))
	case "predictor":
		c.declarePredictor(line, subject)
	case "attach":
		a := Attachment{Interface: Interface(choose(subject, "interface", string(Plain), string(PCPI), string(CFU), string(CVXIF)))}
		c.properties(line, property{"reads", &a.Reads, 1, 2 * isa.MaxOperands}, property{"writes", &a.Writes, 1, 2 * isa.MaxOperands},
			property{"adds", &a.Adds, 0, MaxCycles}, property{"drains", &a.Drains, 0, maxDrains})
		c.Attachment = a
	case "cycles", "latency", "penalty", "reads", "straddle":
		c.rules = append(c.rules, newRule(line))
	}
}

func ofPort[T any](port syntax.Word, fetch, data *T) *T {
	if choose(port, "port", "fetch", "data") == "fetch" {
		return fetch
	}
	return data
}

// declareCache starts from the base's cache, if it has one, so that a line can change just its size.
func (c *Core) declareCache(line *syntax.CoreLine, s *CacheShape) {
	s.Ways = max(s.Ways, 1)
	known := []property{{"size", &s.Size, 0, maxCacheSize}, {"line", &s.Line, 8, 4096}, {"ways", &s.Ways, 1, maxWays}, {"miss", &s.Miss, 0, MaxCycles}}
	if s == &c.DataCache {
		known = append(known, property{"allocates", &s.Allocates, 0, 1}, property{"replay", &s.Replay, 0, MaxCycles}, property{"window", &s.Window, 0, maxWindow})
	}
	c.properties(line, known...)
	switch {
	case s.Size == 0 && slices.ContainsFunc(line.Properties, func(p syntax.Property) bool { return p.Text == "size" }):
		*s = CacheShape{}
	case s.Size == 0 || s.Line == 0 || s.Miss == 0:
		panic(line.Errorf("a cache needs a size, a line and the cycles of a miss").Notef("as in: size 4096, line 32, miss 10"))
	case !isPowerOfTwo(s.Line) || s.Size%(s.Line*s.Ways) != 0 || !isPowerOfTwo(s.Sets()):
		panic(line.Errorf("the line, and the size over the line and the ways, must be powers of two"))
	case (s.Replay == 0) != (s.Window == 0):
		panic(line.Errorf("replay and window go together"))
	}
}

func isPowerOfTwo(n int) bool { return bits.OnesCount(uint(n)) == 1 }

func (c *Core) declarePredictor(line *syntax.CoreLine, kind syntax.Word) {
	p := Prediction{Kind: PredictorKind(slices.Index(predictorNames, choose(kind, "predictor", predictorNames...)))}
	var known []property
	if p.Dynamic() {
		known = append(known, property{"blind", &p.Blind, 0, 1})
	}
	if p.Kind == Counters {
		known = append(known, property{"entries", &p.Entries, 1, maxEntries}, property{"history", &p.History, 0, 16})
	}
	c.properties(line, known...)
	if p.Kind == Counters && !isPowerOfTwo(p.Entries) {
		panic(line.Errorf("counters need a number of entries that is a power of two").Notef("as in: predictor counters: entries 256"))
	}
	c.Prediction = p
}

// property is a `NAME VALUE` that a line may have.
type property struct {
	name        string
	place       *int
	least, most int
}

func (c *Core) properties(line *syntax.CoreLine, known ...property) {
	var names []string
	for _, p := range known {
		names = append(names, p.name)
	}
	for _, given := range line.Properties {
		if known == nil {
			panic(given.Errorf("this %s has no properties", line.Text))
		}
		p := known[slices.Index(names, choose(given.Word, "property", names...))]
		*p.place = c.number(given.Value, p.least, p.most)
	}
}

// choose returns the word if it is one of the known ones.
func choose(word syntax.Word, what string, known ...string) string {
	if slices.Contains(known, word.Text) {
		return word.Text
	}
	panic(unknown(word, what, known))
}

func unknown(word syntax.Word, what string, known []string) *diag.Diagnostic {
	d := word.Errorf("%s is not a known %s", word.Text, what)
	if near := diag.Nearest(word.Text, slices.Values(known)); near != "" {
		return d.Notef("did you mean %q?", near)
	}
	return d.Notef("these can stand here: %s", strings.Join(known, ", "))
}
