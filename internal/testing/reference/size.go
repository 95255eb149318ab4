package reference

import (
	"debug/elf"
	"slices"
)

// CodeSize returns the bytes that the functions of an object take in a program, where they have been relaxed.
func CodeSize(program, object string) (size uint64, err error) {
	defined, err := functions(object)
	if err != nil {
		return 0, err
	}
	own := map[string]bool{}
	for _, s := range defined {
		own[s.Name] = true
	}
	linked, err := functions(program)
	for _, s := range linked {
		if own[s.Name] {
			size += s.Size
		}
	}
	return size, err
}

func functions(path string) ([]elf.Symbol, error) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	symbols, err := file.Symbols()
	return slices.DeleteFunc(symbols, func(s elf.Symbol) bool {
		return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Section == elf.SHN_UNDEF
	}), err
}
