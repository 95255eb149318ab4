package ir

// SetArg changes operand i of v. Unlike assigning to an element of Args, it takes constant time on a wide phi.
func (f *Func) SetArg(v Value, i int, arg Value) { f.operands[int(f.Insts[v].first)+i] = arg }
