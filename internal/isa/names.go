package isa

import (
	"rivet/internal/isa/model"
)

// Package model defines and documents these. They are named here too, so that the rest of Rivet
// needs one import to load descriptions and to read them.
type (
	Alias        = model.Alias
	Arg          = model.Arg
	Behaviour    = model.Behaviour
	CSR          = model.CSR
	Class        = model.Class
	Config       = model.Config
	Constraints  = model.Constraints
	Effects      = model.Effects
	Expansion    = model.Expansion
	Extension    = model.Extension
	Field        = model.Field
	Form         = model.Form
	Instr        = model.Instr
	Layout       = model.Layout
	Operand      = model.Operand
	OperandKind  = model.OperandKind
	Port         = model.Port
	PortKind     = model.PortKind
	Register     = model.Register
	RegisterFile = model.RegisterFile
	Role         = model.Role
	Rule         = model.Rule
	Set          = model.Set
	Shape        = model.Shape
	Slot         = model.Slot
	State        = model.State
	Trigger      = model.Trigger
	LoopRules    = model.LoopRules
	Summary      = model.Summary
	Table        = model.Table
	VType        = model.VType
	Values       = model.Values
	Vector       = model.Vector
)

// The kinds of operand.
const (
	XReg      = model.XReg
	FReg      = model.FReg
	VReg      = model.VReg
	OwnReg    = model.OwnReg
	Imm       = model.Imm
	PCRel     = model.PCRel
	Enum      = model.Enum
	CSRNumber = model.CSRNumber
	VTypeImm  = model.VTypeImm
)

// The ways in which vector operands may overlap.
const (
	NoOverlap      = model.NoOverlap
	AnyOverlap     = model.AnyOverlap
	OverlapAtStart = model.OverlapAtStart
	OverlapAtEnd   = model.OverlapAtEnd
)

// The roles of operands.
const (
	NoRole       = model.NoRole
	RoundingRole = model.RoundingRole
	MaskRole     = model.MaskRole
)

// The kinds of port.
const (
	XPort          = model.XPort
	FPort          = model.FPort
	VPort          = model.VPort
	OwnPort        = model.OwnPort
	OperandPort    = model.OperandPort
	StatePort      = model.StatePort
	CSRPort        = model.CSRPort
	PCPort         = model.PCPort
	NextPort       = model.NextPort
	PrivilegePort  = model.PrivilegePort
	TrapPort       = model.TrapPort
	TablePort      = model.TablePort
	ProbePort      = model.ProbePort
	FetchFencePort = model.FetchFencePort
	VLMaxPort      = model.VLMaxPort
	LanePort       = model.LanePort
)

// The layouts of vector ports.
const (
	Group    = model.Group
	MaskBits = model.MaskBits
	First    = model.First
	Whole    = model.Whole
)

// The shapes of vector instructions.
const (
	General  = model.General
	LaneWise = model.LaneWise
	Gather   = model.Gather
)

// The classes of instructions.
const (
	ALUClass           = model.ALUClass
	ShiftClass         = model.ShiftClass
	FloatMoveClass     = model.FloatMoveClass
	ProductClass       = model.ProductClass
	HighProductClass   = model.HighProductClass
	FloatCompareClass  = model.FloatCompareClass
	FloatConvertClass  = model.FloatConvertClass
	FloatAddClass      = model.FloatAddClass
	FloatProductClass  = model.FloatProductClass
	FloatFusedClass    = model.FloatFusedClass
	DivisionClass      = model.DivisionClass
	FloatDivisionClass = model.FloatDivisionClass
	FloatSqrtClass     = model.FloatSqrtClass
	CSRClass           = model.CSRClass
	StoreClass         = model.StoreClass
	LoadClass          = model.LoadClass
	BranchClass        = model.BranchClass
	JumpClass          = model.JumpClass
	IndirectJumpClass  = model.IndirectJumpClass
	AtomicClass        = model.AtomicClass
	SystemClass        = model.SystemClass
	VectorClass        = model.VectorClass
	NumClasses         = model.NumClasses
)

// The policy bits of a VType.
const (
	TailAgnostic = model.TailAgnostic
	MaskAgnostic = model.MaskAgnostic
)

// The limits on instructions and register files.
const (
	MaxOperands  = model.MaxOperands
	MaxRegisters = model.MaxRegisters
)

// Size is model.Size.
func Size(parcel uint16) int { return model.Size(parcel) }

// ClassNamed is model.ClassNamed.
func ClassNamed(name string) (Class, bool) { return model.ClassNamed(name) }

// CustomOpcodes is model.CustomOpcodes.
func CustomOpcodes() [4]uint64 { return model.CustomOpcodes() }

// MakeVType is model.MakeVType.
func MakeVType(sew, logLMUL int) VType { return model.MakeVType(sew, logLMUL) }

// ParseVType is model.ParseVType.
func ParseVType(words []string) (VType, bool) { return model.ParseVType(words) }

// RegisterName is model.RegisterName.
func RegisterName(file OperandKind, number int64) string { return model.RegisterName(file, number) }

// ParseRegister is model.ParseRegister.
func ParseRegister(name string) (OperandKind, int64, bool) { return model.ParseRegister(name) }
