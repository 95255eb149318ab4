package driver

import (
	"path/filepath"

	"rivet/internal/front/shader"
)

// Language is the kind of an input, named as -x names it.
type Language string

// The languages.
const (
	Linkable        Language = "" // an object, an archive or a linker script
	C               Language = "c"
	CXX             Language = "c++"
	PreprocessedC   Language = "cpp-output"
	PreprocessedCXX Language = "c++-cpp-output"
	Header          Language = "c-header"
	Assembler       Language = "assembler"
	AssemblerCPP    Language = "assembler-with-cpp"
	IR              Language = "ir"
	Shader          Language = "shader"
)

var languages = [...]Language{C, CXX, PreprocessedC, PreprocessedCXX, Header, Assembler, AssemblerCPP, IR}

// LanguageOf goes by a file's extension.
func LanguageOf(path string) Language {
	switch filepath.Ext(path) {
	case ".c":
		return C
	case ".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".CPP":
		return CXX
	case ".i":
		return PreprocessedC
	case ".ii":
		return PreprocessedCXX
	case ".h":
		return Header
	case ".s":
		return Assembler
	case ".S", ".sx":
		return AssemblerCPP
	case ".ll", ".LL", ".bc":
		return IR
	}
	if shader.IsInput(path) {
		return Shader
	}
	return Linkable
}

func (l Language) isCXX() bool       { return l == CXX || l == PreprocessedCXX }
func (l Language) isAssembler() bool { return l == Assembler || l == AssemblerCPP }

// obeysOptLevel reports whether -O decides how much is selected. Shaders are always optimised.
func (l Language) obeysOptLevel() bool { return l != Linkable && l != Shader && !l.isAssembler() }

// preprocessed reports whether the language goes through clang's preprocessor.
func (l Language) preprocessed() bool { return l == C || l == CXX || l == Header || l == AssemblerCPP }
