// Package syntax parses description files. It gives no meaning to names; package isa does.
//
// Start-up time shapes it. Skim passes over statements and parses them when they are first needed,
// and the parts of a declaration that a family rewrites (mnemonic, operand list, encoding, cells)
// stay as text.
package syntax

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"rivet/internal/base/diag"
)

// Limits on a file.
const (
	MaxFileSize = 4 << 20
	MaxNesting  = 200  // of blocks, brackets and prefix operators
	MaxChain    = 4096 // binary or postfix operators in a row
)

// Pos is a place in a description.
type Pos struct {
	Source *diag.Source
	Offset int
}

// Errorf returns an error at the place.
func (p Pos) Errorf(format string, args ...any) *diag.Diagnostic {
	return p.Source.Errorf(p.Offset, format, args...)
}

// Plus returns the place n bytes on.
func (p Pos) Plus(n int) Pos { return Pos{p.Source, p.Offset + n} }

// Line returns the line's number.
func (p Pos) Line() int { return p.Source.Pos(p.Offset).Line }

// SeenFrom says where the place is, to a reader who is looking at another.
func (p Pos) SeenFrom(other Pos) string {
	at := p.Source.Pos(p.Offset)
	if at.File == other.Source.Pos(other.Offset).File {
		return fmt.Sprintf("on line %d", at.Line)
	}
	return fmt.Sprintf("in %s:%d", at.File, at.Line)
}

// Comment returns the text of the comment lines just above the place's line.
func (p Pos) Comment() string {
	text := p.Source.Text
	end := strings.LastIndexByte(text[:p.Offset], '\n')
	var lines []string
	for end > 0 {
		start := strings.LastIndexByte(text[:end], '\n')
		line, ok := strings.CutPrefix(strings.TrimSpace(text[start+1:end]), "//")
		if !ok {
			break
		}
		lines = append(lines, strings.TrimPrefix(line, " "))
		end = start
	}
	var out strings.Builder
	for i := len(lines) - 1; i >= 0; i-- {
		out.WriteString(lines[i] + "\n")
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// Word is a name or a stretch of unparsed text, with its place.
type Word struct {
	Pos
	Text string
}

// Decl is a declaration: a pointer to one of the structs below.
type Decl interface{ Place() Pos }

// Place returns p. Declarations inherit it.
func (p Pos) Place() Pos { return p }

// Extension is `extension NAME 1.0 "title"`, with the declarations that follow it.
type Extension struct {
	Word
	Major, Minor int
	Title        string
	Experimental bool
	End          int // of the line that declares it, and of an `experimental` that follows at once
	Decls        []Decl
}

// File is a parsed description.
type File struct {
	Decls      []Decl // those before any `extension`, as in an included file
	Extensions []*Extension
}

// Requires is `requires m, rv32`.
type Requires struct {
	Pos
	Names []Word
}

// Excludes is `excludes zcd`.
type Excludes struct {
	Pos
	Names []Word
}

// Avoids is `avoids beq, div`.
type Avoids struct {
	Pos
	Names []Word
}

// Primitive is the line `primitive`.
type Primitive struct{ Pos }

// Include is `include "path"`.
type Include struct {
	Word
	Start, End int // of the whole declaration
}

// Operand is `operand NAME: KIND`, with its modifiers.
type Operand struct {
	Word
	Kind    *Expr
	Align   *Expr
	As      *Expr
	Default *Word
}

// State is `state NAME: TYPE`, `state NAME[COUNT]: TYPE`, or the same with `flag`.
type State struct {
	Word
	Flag  bool
	Count *Expr
	Type  *Expr
}

// Registers is `registers NAME[COUNT]: TYPE`, which `named A, B, ...` may follow.
type Registers struct {
	Word
	Count *Expr
	Type  *Expr
	Names []Word
}

// CSR is `csr NAME = NUMBER` or `csr NAME: TYPE = NUMBER`.
type CSR struct {
	Word
	Type   *Expr
	Number *Expr
}

// Table is `table NAME: TYPE = [...]`.
type Table struct {
	Word
	Type       *Expr
	Entries    *Cell
	Definition string // the whole declaration, as written
}

// Constant is `let NAME = VALUE` outside a body: a number or a type.
type Constant struct {
	Word
	Value      *Expr
	Definition string
}

// Fn is a helper. A parameter's Type and the Result may be nil.
type Fn struct {
	Word
	Params     []Param
	Result     *Expr
	Definition string
	Body
}

// Param is a parameter of a Fn.
type Param struct {
	Word
	Type *Expr
}

// Instr is an instruction. Its Word is the mnemonic.
type Instr struct {
	Word
	Header    Word // the syntax after the mnemonic
	Encoding  Word
	Where     []*Expr
	Hints     []*Expr
	Cost      *Expr
	Binds     []Bind
	Intrinsic Word
	Manual    bool
	Pinned    bool
	Expands   Word
	Replaces  []Word
	SEW       []*Expr
	Whole     *Expr
	Rounding  *Expr
	Trigger   *Trigger // set if it is an `at` declaration
	Body
}

// Bind is a function on a `binds` line, with the value that follows `with`, if any.
type Bind struct {
	Word
	With Word
}

// Alias is `alias HEADER = INSTRUCTION` or `pseudo HEADER = INSTRUCTION; ...`. Its Word is the mnemonic.
type Alias struct {
	Word
	Pseudo bool
	Header Word
	Body   []Word
	Where  []*Expr
}

// Family repeats declarations, once for each row.
type Family struct {
	Pos
	Params []Word
	Rows   []Row
	Decls  []Decl
}

// Rows is `rows NAME = ROW, ...`, which families can share.
type Rows struct {
	Word
	Rows []Row
}

// Row is cells in parentheses, or the numbers in Range, or else the rows that Name stands for.
type Row struct {
	Pos
	Cells []Cell
	Range *Expr
	Name  string
}

// If makes declarations conditional.
type If struct {
	Pos
	Cond       *Expr
	Then, Else []Decl
}

// Cell is text that is parsed only if it is used as an expression.
type Cell struct {
	Word
	expr atomic.Pointer[Expr]
}

// Expr returns the cell as an expression.
func (c *Cell) Expr() (*Expr, error) {
	if e := c.expr.Load(); e != nil {
		return e, nil
	}
	err := parseSpan(c.Pos, c.Offset+len(c.Text), func(p *parser) {
		p.brackets++
		p.next()
		e := p.expr()
		if p.kind != endOfFile {
			p.expected("the end of the cell")
		}
		c.expr.Store(e)
	})
	return c.expr.Load(), err
}

// Body is what stands between the braces of an instruction or a helper.
type Body struct {
	ofTrigger bool
	start     Pos // of the opening brace
	end       int
	once      sync.Once
	block     Block
	err       error
}

// Block is a parsed Body.
type Block struct {
	Stmts []*Stmt
	Tests []*Test
}

// Block returns the statements and tests.
func (b *Body) Block() (*Block, error) {
	b.once.Do(func() {
		b.err = parseSpan(b.start, b.end, func(p *parser) {
			p.next()
			properties := new(Instr) // which were read the first time
			if b.ofTrigger {
				properties.Trigger = new(Trigger)
			}
			p.body(b, properties)
		})
	})
	return &b.block, b.err
}

// StmtKind tells statements apart.
type StmtKind uint8

// The statements, with the fields that each uses.
const (
	LetStmt    StmtKind = iota // let Name: Type = Value
	VarStmt                    // var Name: Type = Value
	AssignStmt                 // Target Op= Value
	CallStmt                   // Value
	IfStmt                     // if Value { Body } else { Else }
	ForStmt                    // for Name in Value { Body }
	ReturnStmt                 // return Value
)

// Stmt is a statement.
type Stmt struct {
	Pos
	End                 int
	Kind                StmtKind
	Name, Op            string
	Type, Target, Value *Expr
	Body, Else          []*Stmt
}

// Test is a `test` line.
type Test struct {
	Pos
	Before, After []Binding
}

// Binding is `place=value` in a test.
type Binding struct{ Place, Value *Expr }

// ExprKind tells expressions apart.
type ExprKind uint8

// The expressions, with the fields that each uses.
const (
	Name   ExprKind = iota // Text
	Int                    // Text
	Float                  // Text
	String                 // Text, without its quotes
	Unary                  // Text X
	Binary                 // X Text Y
	Choice                 // X ? Args[0] : Args[1]
	Call                   // X(Args)
	Index                  // X[Args]
	Slice                  // X[Args[0]:Args[1]]
	Member                 // X.Y, where Y is a Name
	Range                  // X..Y
	List                   // [Args]
)

// Expr is an expression. Its Pos is where it starts, or its operator for a Binary.
type Expr struct {
	Pos
	Kind       ExprKind
	Text       string
	X, Y       *Expr
	Args       []*Expr
	start, end int
}

// String returns the expression as it is written.
func (e *Expr) String() string { return e.Source.Text[e.start:e.end] }

// Start returns the place of the expression's first character.
func (e *Expr) Start() Pos { return Pos{e.Source, e.start} }
