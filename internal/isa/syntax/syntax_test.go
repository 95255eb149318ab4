package syntax_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"rivet/internal/base/diag"
	"rivet/internal/isa/syntax"
	descriptions "rivet/isa"
)

func parse(text string) (*syntax.File, error) { return syntax.Parse(diag.NewSource("test.isa", text)) }

// spell writes an expression with every operation in parentheses.
func spell(e *syntax.Expr) string {
	if e == nil {
		return "-"
	}
	var args []string
	for _, arg := range e.Args {
		args = append(args, spell(arg))
	}
	switch e.Kind {
	case syntax.Unary:
		return "(" + e.Text + spell(e.X) + ")"
	case syntax.Binary:
		return "(" + spell(e.X) + " " + e.Text + " " + spell(e.Y) + ")"
	case syntax.Choice:
		return "(" + spell(e.X) + " ? " + strings.Join(args, " : ") + ")"
	case syntax.Call:
		return spell(e.X) + "(" + strings.Join(args, ", ") + ")"
	case syntax.Index:
		return spell(e.X) + "[" + strings.Join(args, ", ") + "]"
	case syntax.Slice:
		return spell(e.X) + "[" + strings.Join(args, ":") + "]"
	case syntax.Member:
		return spell(e.X) + "." + spell(e.Y)
	case syntax.Range:
		return spell(e.X) + ".." + spell(e.Y)
	case syntax.List:
		return "[" + strings.Join(args, ", ") + "]"
	}
	return e.Text
}

func spellAll(stmts []*syntax.Stmt) string {
	var texts []string
	for _, s := range stmts {
		switch s.Kind {
		case syntax.LetStmt, syntax.VarStmt:
			texts = append(texts, fmt.Sprintf("%s %s: %s = %s", map[bool]string{true: "let", false: "var"}[s.Kind == syntax.LetStmt], s.Name, spell(s.Type), spell(s.Value)))
		case syntax.AssignStmt:
			texts = append(texts, fmt.Sprintf("set %s %s= %s", spell(s.Target), s.Op, spell(s.Value)))
		case syntax.CallStmt:
			texts = append(texts, "call "+spell(s.Value))
		case syntax.IfStmt:
			texts = append(texts, fmt.Sprintf("if %s {%s} {%s}", spell(s.Value), spellAll(s.Body), spellAll(s.Else)))
		case syntax.ForStmt:
			texts = append(texts, fmt.Sprintf("for %s %s {%s}", s.Name, spell(s.Value), spellAll(s.Body)))
		case syntax.ReturnStmt:
			texts = append(texts, "return "+spell(s.Value))
		}
	}
	return strings.Join(texts, "; ")
}

func TestStatements(t *testing.T) {
	for _, c := range [...]struct{ text, want string }{
		{"a = b || c && d | e ^ f & g == h < i << j + k * l", "set a = (b || (c && (d | (e ^ (f & (g == (h < (i << (j + (k * l))))))))))"},
		{"a = b - c - d", "set a = ((b - c) - d)"},
		{"a = b ? c : d ? e : f", "set a = (b ? c : (d ? e : f))"},
		{"a >>= -~b[3:0] * 1.5e-3", "set a >>= ((-(~b[3:0])) * 1.5e-3)"},
		{"v[vd, 1].u8[i] = mem.s8[x[rs1']]", "set v[vd, 1].u8[i] = mem.s8[x[rs1']]"},
		{"let a: u(2 * n) = b +\n c; var d = (e\n+ f)", "let a: u((2 * n)) = (b + c); var d: - = (e + f)"},
		{"if a { b() }\nelse if (c) { return } else { return d }", "if a {call b()} {if c {return -} {return d}}"},
		{"for i in 0..n + 1 { } // for j", "for i 0..(n + 1) {}"},
		// No word is reserved.
		{"cost = 1; if = 2; test += 3; let[0] = 4; where(5)", "set cost = 1; set if = 2; set test += 3; set let[0] = 4; call where(5)"},
		{"cost 1; where (a) != b; manual; test a=1 =>\n b=2", ""},
	} {
		file, err := parse("instr t {\n" + c.text + "\n}")
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
			continue
		}
		if got := spellAll(syntax.Must(file.Decls[0].(*syntax.Instr).Block()).Stmts); got != c.want {
			t.Errorf("%s\ngot  %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestDeclarations(t *testing.T) {
	file, err := parse(`// About it.
extension xa 1.20 "A \"title\""
experimental
registers acc[2]: u64 named
    lo, hi
operand n: u7 align 4 default 8
family (op, list) in (a, "{x, y}"), 0..2, more {
    //  Indented.
    // Second line.
    instr t.{op}.w rd, n(rs1)! { encoding 00 n[6:2]; where rd != 0, n > 4; binds llvm.a, b; pinned }
}
pseudo p rd = a rd; b rd, 1 where rd != 0`)
	if err != nil {
		t.Fatal(err)
	}
	e := file.Extensions[0]
	registers, operand, family := e.Decls[0].(*syntax.Registers), e.Decls[1].(*syntax.Operand), e.Decls[2].(*syntax.Family)
	in, pseudo := family.Decls[0].(*syntax.Instr), e.Decls[3].(*syntax.Alias)
	join := func(parts ...any) string { return strings.TrimSpace(fmt.Sprintln(parts...)) }
	for _, c := range [...]struct{ got, want string }{
		{join(e.Text, e.Major, e.Minor, e.Title, e.Experimental, e.Comment()), `xa 1 20 A "title" true About it.`},
		{join(registers.Text, registers.Count, registers.Type, registers.Names[1].Text), "acc 2 u64 hi"},
		{join(operand.Kind, operand.Align, operand.Default.Text), "u7 4 8"},
		{join(family.Rows[0].Cells[1].Text, family.Rows[1].Range, family.Rows[2].Name), "{x, y} 0..2 more"},
		{join(in.Text, "|", in.Header.Text, "|", in.Encoding.Text, in.Where, in.Binds[0].Text, in.Pinned), "t.{op}.w | rd, n(rs1)! | 00 n[6:2] [rd != 0 n > 4] llvm.a true"},
		{in.Comment(), " Indented.\nSecond line."},
		{join(pseudo.Body[0].Text, "|", pseudo.Body[1].Text, pseudo.Where), "a rd | b rd, 1 [rd != 0]"},
	} {
		if c.got != c.want {
			t.Errorf("got  %s\nwant %s", c.got, c.want)
		}
	}
}

func TestErrorsHaveAPlaceAndACure(t *testing.T) {
	for _, c := range [...]struct{ text, place, cause string }{
		{"instr t {\n  a = (1 +\n}", "3:1", "expected an expression"},
		{"fn f() {\n  if a {\n", "2:8", "never closed"},
		{"}", "1:1", "closes nothing"},
		{`extension xa 1 "A"`, "1:14", "the line reads as in"},
		{`include "a`, "1:9", "no closing quote"},
		{"/* a */", "1:1", "comments start with //"},
		{"oprand a: u1", "1:1", `did you mean "operand"`},
		{"instr t {\n  a++\n}", "2:4", "write += 1"},
		{"instr t { cost 1; cost 2 }", "1:19", `a second "cost" line`},
		{"let a = \xff", "1:9", "UTF-8"},
		{"let a = " + strings.Repeat("(", syntax.MaxNesting+1), fmt.Sprint("1:", 9+syntax.MaxNesting), "the limit of"},
	} {
		_, err := parse(c.text)
		d, ok := errors.AsType[*diag.Diagnostic](err)
		if !ok || fmt.Sprint(d.Pos.Line, ":", d.Pos.Column) != c.place || !strings.Contains(d.Error(), c.cause) {
			t.Errorf("%q: got %v, want %q at %s", c.text, err, c.cause, c.place)
		}
	}
}

// bodies spells every body among some declarations.
func bodies(t *testing.T, decls []syntax.Decl) (text string) {
	add := func(name string, b *syntax.Body) {
		block, err := b.Block()
		if err != nil {
			t.Fatal(err)
		}
		text += fmt.Sprintf("%s: %s; %d tests\n", name, spellAll(block.Stmts), len(block.Tests))
	}
	for _, d := range decls {
		switch d := d.(type) {
		case *syntax.Instr:
			add(fmt.Sprint(d.Text, d.Encoding.Text, d.Where, d.Manual), &d.Body)
		case *syntax.Fn:
			add(d.Text, &d.Body)
		case *syntax.Family:
			text += bodies(t, d.Decls)
		case *syntax.If:
			text += bodies(t, d.Then) + bodies(t, d.Else)
		}
	}
	return text
}

func allBodies(t *testing.T, file *syntax.File) string {
	text := bodies(t, file.Decls)
	for _, e := range file.Extensions {
		text += bodies(t, e.Decls)
	}
	return text
}

// Bundled files are only skimmed when a command starts, which must come to the same as parsing them.
func TestSkimAgreesWithParse(t *testing.T) {
	top, _ := fs.Glob(descriptions.Files, "*.isa") // the patterns are well formed
	below, _ := fs.Glob(descriptions.Files, "*/*.isa")
	if len(top) == 0 || len(below) == 0 {
		t.Fatal("no descriptions")
	}
	for _, path := range append(top, below...) {
		source := diag.NewSource(path, string(syntax.Must(descriptions.Files.ReadFile(path))))
		if allBodies(t, syntax.Must(syntax.Skim(source))) != allBodies(t, syntax.Must(syntax.Parse(source))) {
			t.Errorf("%s is skimmed wrongly", path)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, path := range [...]string{"zcmp.isa", "zfa.isa", "base/system.isa"} {
		f.Add(string(syntax.Must(descriptions.Files.ReadFile(path))))
	}
	f.Fuzz(func(t *testing.T, text string) {
		source := diag.NewSource("fuzz.isa", text)
		_, skimErr := syntax.Skim(source)
		if _, err := syntax.Parse(source); err != nil && skimErr != nil {
			if d, ok := errors.AsType[*diag.Diagnostic](err); !ok || d.Pos.File != source.Name {
				t.Errorf("%v has no place", err)
			}
		}
	})
}
