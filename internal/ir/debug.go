package ir

import "debug/dwarf"

// Nothing here is an instruction or an operand, so debug information cannot change what passes do. It is tied to
// the code by lines of input: a value is the one that a line defined, and a variable changes between two lines.

// DebugEntry describes a type, a variable, a function or a scope of the source, in the terms of DWARF.
// It does not change once the module is read.
type DebugEntry struct {
	Tag      dwarf.Tag
	Attrs    []DebugAttr
	Parent   *DebugEntry
	Children []*DebugEntry
	Local    bool            // it is a parameter or a variable that each call has for itself
	Defined  bool            // it is a function with a body
	Storage  []StaticStorage // of a variable that is not Local
}

// DebugForm says which field of a DebugAttr holds its value.
type DebugForm uint8

// The forms.
const (
	FormFlag     DebugForm = iota // none: the attribute holds by being there
	FormUnsigned                  // Number
	FormSigned                    // Number
	FormText                      // Text
	FormCode                      // Text is a DWARF expression
	FormEntry                     // Entry
)

// DebugAttr is an attribute of a DebugEntry. Files count from 1.
type DebugAttr struct {
	Name   dwarf.Attr
	Form   DebugForm
	Number int64
	Text   string
	Entry  *DebugEntry
}

// DebugExpr is LLVM's DIExpression: how a variable, or a piece of it, follows from some operands.
type DebugExpr struct {
	Steps []DebugStep
	// Offset and Size give the piece, in bits. A Size of 0 means the whole.
	Offset, Size int64
}

// DebugStep is an operation of DWARF's stack machine, or one of those below.
type DebugStep struct {
	Op   uint16
	A, B int64
}

// The operations that LLVM adds, and those of DWARF that take an operand or end an expression.
const (
	DebugDeref      = 0x06
	DebugConstU     = 0x10
	DebugConstS     = 0x11
	DebugPlusConst  = 0x23
	DebugDerefSize  = 0x94
	DebugStackValue = 0x9f

	DebugOperand = 0x1000 + iota // pushes operand A
	DebugExtend                  // takes the low A bits, as signed if B is 1
)

// StaticStorage is a piece of a global variable, or all of it. Its operand is the address of Sym, unless that is NoSym.
type StaticStorage struct {
	Sym  Sym
	Expr DebugExpr
}

// FuncDebug is the debug information of one function's body.
type FuncDebug struct {
	Scopes   []DebugScope // the first is the function itself; SourceLoc.Scope indexes them
	Bindings []Binding    // by rising line
	Blocks   []BlockLines // by Block, as the function was read
}

// DebugScope is a function, a call that was inlined into it, or a lexical block of either.
type DebugScope struct {
	Entry  *DebugEntry
	Parent int32     // less than its own index; -1 for the first
	Call   SourceLoc // if it is an inlined call
}

// BlockLines is where a block stands in the input, and where control goes from it.
type BlockLines struct {
	First, Last int32 // 0 if it has no text of its own
	Succs       []Block
}

// Binding gives a variable a value, from one line of input until the next binding on the way.
type Binding struct {
	Line     int32
	Scope    int32
	Variable *DebugEntry
	// Address says that the expression gives the variable's address, in all of its scope.
	Address  bool
	Operands []DebugValue // none if the value is unknown
	Expr     DebugExpr
}

// DebugValue is a Value of the function as it was read or, if that is None, a constant: the address of Sym plus Bits.
type DebugValue struct {
	Value Value
	Sym   Sym
	Bits  int64
	Type  Type
}
