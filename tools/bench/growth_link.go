package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// linkShapes are assembly and linker scripts that expose time or memory that grows faster than they do.
// Each has, for every i below its size, the piece of assembly and the piece of script with i in place of #.
var linkShapes = [...]struct {
	name            string
	size            int
	code            string
	before, command string // the script's SECTIONS holds before, then the commands, then after
	after           string
}{
	{"patterns, one for each function", 50000, `.section .text.f#, "ax"; ret`, ".text : {", "KEEP(*(.text.f# .text.f#.*))", "}"},
	{"patterns that start with a wildcard", 50000, `.section .text.f#.hot, "ax"; ret`, ".text : {", "*(*.f#.*)", "}"},
	{"patterns for files", 50000, `.section .text.f#, "ax"; ret`, ".text : {", "*file#.o(.text*)", "*(.text*) }"},
	{"output sections", 50000, `.section .s#, "a"; .word size#`, "", ".o# : ONLY_IF_RO { *(.s#) } size# = SIZEOF(.o#);", ""},
	{"orphans", 50000, `.section code#, "axR"; ret; .section .tdata.v#, "awTR"; .word __start_code#`, ".text : { *(.text) }", "", ""},
	{"calls and addresses to relax", 100000, ".text; f#: call f#; lw a0, v#; .balign 8; .data; v#: .word 0", ".text : { *(.text) }", "", ""},
}

func (b *bench) linkGrowth() {
	for _, shape := range linkShapes {
		var links [2]*exec.Cmd
		for i, n := range [...]int{shape.size / 10, shape.size} {
			stem := b.file(fmt.Sprint("growth", i))
			code := ".globl _start; _start: la gp, __global_pointer$\n" + numbered(shape.code, n)
			script := "SECTIONS { . = 0x10000;\n" + shape.before + numbered(shape.command, n) + shape.after + " __global_pointer$ = .; }\n"
			check(os.WriteFile(stem+".s", []byte(code), 0o666))
			check(os.WriteFile(stem+".ld", []byte(script), 0o666))
			check(b.command("as", "-o", stem+".o", stem+".s").Run())
			links[i] = b.command("ld", "--gc-sections", "-T", stem+".ld", "-o", stem, stem+".o")
		}
		growthRow(fmt.Sprintf("%d %s, linked", shape.size, shape.name), measure(b.runs, links[:]...))
	}
}

// numbered returns n lines of a template, with the line's number in place of each #.
func numbered(template string, n int) string {
	var out strings.Builder
	for i := range n {
		out.WriteString(strings.ReplaceAll(template, "#", fmt.Sprint(i)) + "\n")
	}
	return out.String()
}
