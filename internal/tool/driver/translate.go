package driver

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/binary/asm"
	"rivet/internal/front/llvm"
	"rivet/internal/front/shader"
	"rivet/internal/sim/mem"
)

// read loads a source, and parses it if it is IR, which may name the target.
func (j *Job) read(u *Unit) (err error) {
	if u.Path == "-" && u.Language == Linkable {
		u.Language = C
	}
	if u.source = u.Text; u.Language == Linkable {
		return nil
	}
	parses := u.Language == IR && j.Stage < Preprocessed
	if parses && u.Text == nil && fileio.IsRegular(u.Path) {
		// The mapping is never released: names in the module, and in what is made of it, point into the text.
		text, _, err := fileio.Map(u.Path)
		if err != nil {
			return err
		}
		return j.parseIR(u, u.Path, mem.Text(text))
	}
	if u.Text == nil {
		if u.source, err = fileio.Read(u.Path); err != nil {
			return err
		}
		if !fileio.IsRegular(u.Path) {
			u.Text = append([]byte{}, u.source...) // a pipe cannot be read again
		}
	}
	if parses {
		return j.parseIR(u, u.Path, string(u.source))
	}
	return nil
}

func (j *Job) parseIR(u *Unit, name, text string) (err error) {
	options := llvm.Options{Debug: j.Debug}
	if u.Target != nil {
		options.XLEN, options.Prefetches = u.Target.Set.XLEN, u.Target.Set.Has("zicbop")
	} else if strings.HasPrefix(strings.ToLower(j.March), "rv32") || j.March == "" && strings.HasPrefix(j.ABI, "ilp32") {
		options.XLEN = 32
	}
	u.Module, err = llvm.Parse(name, text, options)
	return err
}

// loadModule gives a unit its IR, if its language has any.
func (j *Job) loadModule(u *Unit) (err error) {
	switch u.Language {
	case Linkable, Assembler, AssemblerCPP:
		return nil
	case IR:
		j.applyFlags(u.Module)
		return nil
	case Shader:
		u.Module, err = shader.Load(u.Path, shader.Options{
			Set: u.Target.Set, Defines: j.Defines, Includes: j.IncludeDirs, Debug: j.Debug,
			// A user's pass must see the samples, which are gone once a shader runs in lanes.
			Scalar: len(j.Passes) > 0 || slices.Contains(j.ClangFlags, "-fno-vectorize"),
		})
		if err == nil {
			j.applyFlags(u.Module)
		}
		return err
	}
	text, err := j.runFrontEnd(u, false)
	if err != nil {
		return err
	}
	if err = j.parseIR(u, u.Path+" (as IR)", string(text)); err == nil && j.keepsIR(u) {
		u.ir = text
	}
	return err
}

// translate takes a unit to the job's stage. It leaves Output nil if the input is past that stage.
func (j *Job) translate(u *Unit) (err error) {
	language := u.Language
	// As with gcc, -S takes a .S file through the preprocessor and no further.
	endsPreprocessed := j.Stage >= Preprocessed || j.Stage == Assembly && language == AssemblerCPP
	isPastStage := language == Linkable || j.Stage >= Preprocessed || j.Stage == Assembly && language == Assembler
	switch {
	case language.preprocessed() && endsPreprocessed:
		u.Output, err = j.runFrontEnd(u, true)
		u.Output = append([]byte{}, u.Output...)
	case isPastStage:
	case language.isAssembler():
		err = j.assemble(u)
	case (j.EmitLLVM || j.syntaxOnly) && language != IR && language != Shader:
		u.Output, err = j.runFrontEnd(u, false)
	default:
		if err = j.loadModule(u); err != nil {
			return err
		}
		if j.EmitLLVM {
			u.Output, err = llvm.Print(u.Module)
		} else {
			err = j.compileUnit(u)
		}
		u.Module = nil
	}
	return err
}

// compileUnit sends a unit's module through the back end, and keeps what flags ask for besides.
func (j *Job) compileUnit(u *Unit) (err error) {
	var usage io.Writer
	var lines bytes.Buffer
	if j.stackUsage {
		usage = &lines
	}
	if u.Output, err = j.compile(u.Module, u.Target, usage); err != nil {
		return err
	}
	if j.stackUsage {
		u.extras = append(u.extras, outputFile{path: j.extraPath(u, ".su"), data: lines.Bytes()})
	}
	if u.ir != nil && j.Stage != Assembly {
		u.Output, err = j.withStoredIR(u.Output, u.ir, u.Target)
	}
	return err
}

// finishUnit is translate, and then what is done only to the units that the user named.
func (j *Job) finishUnit(u *Unit) error {
	if err := j.translate(u); err != nil || j.saveTemps == "" || j.syntaxOnly {
		return err
	}
	return j.saveTemporaries(u)
}

func (j *Job) assemble(u *Unit) (err error) {
	text := u.source
	if u.Language == AssemblerCPP {
		if text, err = j.runFrontEnd(u, true); err != nil {
			return err
		}
	}
	target, err := j.assemblerTarget(u.Target)
	if err != nil {
		return err
	}
	options := asm.Options{Set: target.Set, ABI: target.ABI, PIC: j.PIC != nil && *j.PIC, NoRelax: j.NoRelax, Debug: j.Debug || j.assembler.debug,
		IncludeDirs: slices.Concat(j.IncludeDirs, j.assembler.includeDirs), Defines: map[string]int64{}}
	for _, definition := range j.AssemblerDefines {
		name, value, _ := strings.Cut(definition, "=")
		if options.Defines[name], err = strconv.ParseInt(value, 0, 64); err != nil {
			return diag.Usagef("--defsym takes NAME=NUMBER, not %s", definition)
		}
	}
	result, err := asm.Assemble(diag.NewSource(u.Path, string(text)), options)
	if err != nil {
		return err
	}
	if len(result.Warnings) > 0 && !j.assembler.noWarnings {
		if fmt.Fprintln(&u.messages, result.Warnings); j.assembler.fatalWarnings {
			return diag.Errorf(diag.Pos{File: u.Path}, "--fatal-warnings makes the warnings above an error")
		}
	}
	u.Output, u.included = result.File.Encode(), append(u.included, result.Included...)
	return j.checkStock(u.Path, u.Output, u.Target)
}
