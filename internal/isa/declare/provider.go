package declare

import (
	"sync"

	"rivet/internal/isa/bundled"
	"rivet/internal/isa/model"
)

var providers [2]struct {
	once sync.Once
	of   map[string]*model.Extension
}

// Provider returns a bundled extension that has an instruction or alias with a mnemonic at a
// register width, or nil. The first call loads every extension, so it is meant for errors.
func Provider(xlen int, mnemonic string) *model.Extension {
	p := &providers[xlen/64]
	p.once.Do(func() {
		p.of = map[string]*model.Extension{}
		set := Everything(xlen).Set
		for i := len(set.Aliases) - 1; i >= 0; i-- {
			p.of[set.Aliases[i].Mnemonic] = set.Aliases[i].Ext
		}
		for i := len(set.Instrs) - 1; i >= 0; i-- {
			p.of[set.Instrs[i].Mnemonic] = set.Instrs[i].Ext
		}
	})
	return p.of[mnemonic]
}

// Everything loads all the bundled extensions that a register width allows, although
// some of them collide.
func Everything(xlen int) *Loader {
	l := newLoader(model.Config{})
	l.Set.XLEN, l.together = xlen, true
	for _, name := range bundled.Names() {
		if e := bundled.Extension(name); name != "e" && allowsWidth(e, xlen) {
			l.enable(e, false)
		}
	}
	l.declareAll()
	return l
}
