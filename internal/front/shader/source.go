package shader

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/front/spirv"
)

// frontEnd compiles GLSL and HLSL to SPIR-V.
const frontEnd = "glslangValidator"

func isStage(extension string) bool {
	return extension == ".frag" || extension == ".vert" || extension == ".comp"
}

// IsInput reports whether a file's name is that of a shader.
func IsInput(path string) bool {
	extension := filepath.Ext(path)
	return extension == ".spv" || extension == ".glsl" || extension == ".hlsl" || isStage(extension)
}

// Read parses a SPIR-V module, or what the front end makes of a GLSL or HLSL source.
func Read(path string, o Options) (*spirv.Module, error) {
	data, err := fileio.Read(path)
	if err != nil {
		return nil, err
	}
	if IsInput(path) && filepath.Ext(path) != ".spv" && !spirv.IsBinary(data) {
		if data, err = compileSource(diag.NewSource(path, string(data)), o); err != nil {
			return nil, err
		}
	}
	return spirv.Parse(path, data, o.Constants)
}

func compileSource(source *diag.Source, o Options) (module []byte, err error) {
	at := diag.Pos{File: source.Name}
	stage := filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(source.Name, ".glsl"), ".hlsl"))
	if !isStage(stage) {
		return nil, diag.Errorf(at, "the name does not say which stage this is").
			Notef("put .frag, .vert or .comp before %s", filepath.Ext(source.Name))
	}
	scratch, err := fileio.NewScratch()
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()

	// The text goes through standard input, without the byte-order mark that the front end would stumble on.
	output, rule := scratch.Path("out.spv"), scratch.Path("rule")
	args := []string{"--stdin", "-S", stage[1:], "--target-env", "vulkan1.1", "-o", output, "--depfile", rule, "-I" + filepath.Dir(source.Name)}
	if filepath.Ext(source.Name) == ".hlsl" {
		args = append(args, "-D", "-e", cmp.Or(o.Entry, "main"), "--auto-map-bindings")
	}
	if o.Debug {
		args = append(args, "-g")
	}
	for _, define := range o.Defines {
		args = append(args, "-D"+define)
	}
	for _, include := range o.Includes {
		args = append(args, "-I"+include)
	}
	cmd := exec.Command(frontEnd, args...)
	var log bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(source.Text), &log, &log
	switch err := scratch.Run(cmd); {
	case errors.Is(err, exec.ErrNotFound):
		return nil, diag.Errorf(at, "GLSL and HLSL need %s, which is not installed", frontEnd).
			Notef("install glslang-tools, or give a .spv file")
	case err != nil:
		return nil, frontEndErrors(source, log.Bytes())
	}
	fileio.NoteInputs(fileio.Prerequisites(rule)...)
	return os.ReadFile(output)
}

// frontEndErrors puts the front end's complaints in the form of Rivet's own.
func frontEndErrors(source *diag.Source, log []byte) error {
	var list diag.List
	for _, match := range regexp.MustCompile(`(?m)^ERROR: (.*?):(\d+): (?:'' : )?(.*?)\s*$`).FindAllSubmatch(log, -1) {
		file, message := string(match[1]), strings.TrimSpace(string(match[3]))
		line, _ := strconv.Atoi(string(match[2]))
		switch {
		case message == "compilation terminated":
		case slices.Contains([]string{"stdin", "0"}, file):
			list = append(list, source.LineErrorf(line, "%s", message))
		default:
			list = append(list, diag.Errorf(diag.Pos{File: file, Line: line}, "%s", message))
		}
	}
	if len(list) > 0 {
		return list
	}
	d := diag.Errorf(diag.Pos{File: source.Name}, "%s refuses the shader", frontEnd)
	for line := range bytes.Lines(log) {
		if line = bytes.TrimSpace(line); len(line) > 0 && string(line) != "stdin" {
			d = d.Notef("%s", line)
		}
	}
	return d
}
