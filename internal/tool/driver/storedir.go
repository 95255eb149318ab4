package driver

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"rivet/internal/base/fileio"
	"rivet/internal/binary/mc"
	"rivet/internal/binary/obj"
)

// An object from -flto is an ordinary object, which any tool can archive or link, with one more section. That holds
// a line of JSON, and then the IR that the code was compiled from, as text compressed by zlib. See docs/formats.md.
const (
	storedIRSection = ".rivet.lto"
	storedIRVersion = 1
)

type storedHeader struct {
	Version int    `json:"version"`
	Object  string `json:"object"` // see fingerprint
	Opt     string `json:"opt"`
	Recipe  recipe `json:"recipe"`
}

// recipe is what compiling a module takes beyond its IR. Only modules with equal recipes are merged.
type recipe struct {
	Arch             string   `json:"arch"`
	ABI              string   `json:"abi"`
	Libc             Libc     `json:"libc"`
	Core             obj.Core `json:"core,omitzero"`
	CodeModel        string   `json:"code_model,omitempty"`
	Expand           bool     `json:"expand,omitempty"`
	PIC              bool     `json:"pic,omitempty"`
	NoRelax          bool     `json:"no_relax,omitempty"`
	NoDiv            bool     `json:"no_div,omitempty"`
	NoFDiv           bool     `json:"no_fdiv,omitempty"`
	NoZerosInBSS     bool     `json:"no_zeros_in_bss,omitempty"`
	FunctionSections bool     `json:"function_sections,omitempty"`
	DataSections     bool     `json:"data_sections,omitempty"`
	Tuning           []string `json:"tuning,omitempty"` // flags for the optimiser that the IR does not record
	Passes           []string `json:"passes,omitempty"`
	Descriptions     []string `json:"descriptions,omitempty"` // a file's name, a newline, and its text
}

const tuningFlags = "-f*vectorize -f*unroll-loops -f*loop-interchange"

func (j *Job) recipeFor(t *Target) recipe {
	r := recipe{
		Arch: t.Set.Arch(), ABI: t.ABI, Libc: j.Libc, Core: j.coreRecord(), CodeModel: j.CodeModel, Expand: j.Expand, PIC: j.PIC != nil && *j.PIC,
		NoRelax: j.NoRelax, NoDiv: j.NoDiv, NoFDiv: j.NoFDiv, NoZerosInBSS: j.NoZerosInBSS,
		FunctionSections: j.FunctionSections, DataSections: j.DataSections, Passes: j.passNames(),
		Tuning: slices.DeleteFunc(slices.Clone(j.ClangFlags), func(flag string) bool { return !listed(tuningFlags, flag) }),
	}
	for _, d := range mc.Descriptions(t.Set) {
		r.Descriptions = append(r.Descriptions, d.File+"\n"+d.Text)
	}
	return r
}

func (j *Job) passNames() (names []string) {
	for _, pass := range j.Passes {
		names = append(names, pass.Name)
	}
	return names
}

// withStoredIR returns an object with the IR that it was compiled from.
func (j *Job) withStoredIR(object, text []byte, t *Target) ([]byte, error) {
	file, err := obj.Parse("", object)
	if err != nil {
		return nil, err
	}
	var section bytes.Buffer
	if err := json.NewEncoder(&section).Encode(storedHeader{storedIRVersion, fingerprint(file), j.Opt, j.recipeFor(t)}); err != nil {
		return nil, err
	}
	compressor, _ := zlib.NewWriterLevel(&section, zlib.BestSpeed)
	_, _ = compressor.Write(text) // writing to memory cannot fail
	_ = compressor.Close()
	file.AddSection(obj.Section{Name: storedIRSection, Type: elf.SHT_PROGBITS, Flags: obj.SectionExclude, Align: 1, Data: section.Bytes()})
	return file.Encode(), nil
}

// fingerprint sums up an object's sections and global symbols. If objcopy or ld -r has changed those, the IR no
// longer stands for the object.
func fingerprint(file *obj.File) string {
	var facts []string
	for i := range file.Sections {
		if s := &file.Sections[i]; s.Flags&elf.SHF_ALLOC != 0 {
			facts = append(facts, fmt.Sprintf("section %s %d", s.Name, s.Size()))
		}
	}
	for _, s := range file.Symbols {
		if s.Bind != elf.STB_LOCAL {
			facts = append(facts, fmt.Sprintf("symbol %s %d %t", s.Name, s.Bind, s.Section == obj.Undefined))
		}
	}
	slices.Sort(facts)
	return digest([]byte(strings.Join(facts, "\n")))
}

// storedIR returns what an object holds for link-time optimisation, or nil if it holds nothing that can be used.
// The object's own code then serves.
func storedIR(file *obj.File) (*storedHeader, []byte) {
	section := file.Section(storedIRSection)
	if section == nil {
		return nil, nil
	}
	var header storedHeader
	first, compressed, _ := bytes.Cut(section.Data, []byte("\n"))
	if json.Unmarshal(first, &header) != nil || header.Version != storedIRVersion || header.Object != fingerprint(file) {
		return nil, nil
	}
	// The flags go to clang, so an object must not be able to name others.
	foreign := func(flag string) bool { return !listed(tuningFlags, flag) || strings.Contains(flag, "=") }
	reader, err := zlib.NewReader(bytes.NewReader(compressed))
	if err != nil || slices.ContainsFunc(header.Recipe.Tuning, foreign) || !slices.Contains(optLevels[:], header.Opt) {
		return nil, nil
	}
	text, err := io.ReadAll(io.LimitReader(reader, fileio.MaxInput+1))
	if err != nil || len(text) > fileio.MaxInput {
		return nil, nil
	}
	return &header, text
}
