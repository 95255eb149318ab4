package link

import (
	"debug/elf"

	"rivet/internal/binary/obj"
)

// Survey finds the objects that a link would take, members of archives included, and shows each to visit, which must
// copy what it keeps. It returns the symbols that must stay visible whatever the objects say: those that scripts and
// flags name, and those that a system library offers too, since the compiler may come to call them.
func Survey(config *Config, visit func(name string, file *obj.File)) (pinned []string, err error) {
	l := newLinker(config, MaxOutput)
	defer l.release()
	if err := l.loadInputs(); err != nil {
		return nil, err
	}
	if len(l.errors) > 0 {
		return nil, l.errors
	}
	for _, o := range l.objects {
		visit(o.name, o.File)
	}
	for _, g := range l.globalList {
		if g.root || g.scripted || g.offer != nil && g.offer.system {
			pinned = append(pinned, string([]byte(g.name))) // the name may lie in a mapped file
		}
	}
	return pinned, nil
}

// showLibraryCode gives Config.LibraryCode what the program keeps of the libraries' code.
func (l *linker) showLibraryCode() error {
	if l.config.LibraryCode == nil {
		return nil
	}
	for s := range l.allSections {
		if fromLibrary := s.file.archive != "" || s.file.system; fromLibrary && s.live && !s.discarded && s.has(elf.SHF_EXECINSTR) {
			l.config.LibraryCode(s.file.name, s.Data)
		}
	}
	return nil
}
