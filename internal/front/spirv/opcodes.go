package spirv

import "strconv"

// An opcode says what an instruction does. Only those that shaders may use here are named.
type opcode uint16

const (
	opNop                              opcode = 0
	opUndef                            opcode = 1
	opSourceContinued                  opcode = 2
	opSource                           opcode = 3
	opSourceExtension                  opcode = 4
	opName                             opcode = 5
	opMemberName                       opcode = 6
	opString                           opcode = 7
	opLine                             opcode = 8
	opExtension                        opcode = 10
	opExtInstImport                    opcode = 11
	opExtInst                          opcode = 12
	opMemoryModel                      opcode = 14
	opEntryPoint                       opcode = 15
	opExecutionMode                    opcode = 16
	opCapability                       opcode = 17
	opTypeVoid                         opcode = 19
	opTypeBool                         opcode = 20
	opTypeInt                          opcode = 21
	opTypeFloat                        opcode = 22
	opTypeVector                       opcode = 23
	opTypeMatrix                       opcode = 24
	opTypeImage                        opcode = 25
	opTypeSampler                      opcode = 26
	opTypeSampledImage                 opcode = 27
	opTypeArray                        opcode = 28
	opTypeRuntimeArray                 opcode = 29
	opTypeStruct                       opcode = 30
	opTypePointer                      opcode = 32
	opTypeFunction                     opcode = 33
	opTypeForwardPointer               opcode = 39
	opConstantTrue                     opcode = 41
	opConstantFalse                    opcode = 42
	opConstant                         opcode = 43
	opConstantComposite                opcode = 44
	opConstantNull                     opcode = 46
	opSpecConstantTrue                 opcode = 48
	opSpecConstantFalse                opcode = 49
	opSpecConstant                     opcode = 50
	opSpecConstantComposite            opcode = 51
	opSpecConstantOp                   opcode = 52
	opFunction                         opcode = 54
	opFunctionParameter                opcode = 55
	opFunctionEnd                      opcode = 56
	opFunctionCall                     opcode = 57
	opVariable                         opcode = 59
	opImageTexelPointer                opcode = 60
	opLoad                             opcode = 61
	opStore                            opcode = 62
	opCopyMemory                       opcode = 63
	opAccessChain                      opcode = 65
	opInBoundsAccessChain              opcode = 66
	opPtrAccessChain                   opcode = 67
	opArrayLength                      opcode = 68
	opDecorate                         opcode = 71
	opMemberDecorate                   opcode = 72
	opDecorationGroup                  opcode = 73
	opGroupDecorate                    opcode = 74
	opGroupMemberDecorate              opcode = 75
	opVectorExtractDynamic             opcode = 77
	opVectorInsertDynamic              opcode = 78
	opVectorShuffle                    opcode = 79
	opCompositeConstruct               opcode = 80
	opCompositeExtract                 opcode = 81
	opCompositeInsert                  opcode = 82
	opCopyObject                       opcode = 83
	opTranspose                        opcode = 84
	opSampledImage                     opcode = 86
	opImageSampleImplicitLod           opcode = 87
	opImageSampleExplicitLod           opcode = 88
	opImageSampleDrefImplicitLod       opcode = 89
	opImageSampleDrefExplicitLod       opcode = 90
	opImageSampleProjImplicitLod       opcode = 91
	opImageSampleProjExplicitLod       opcode = 92
	opImageSampleProjDrefImplicitLod   opcode = 93
	opImageSampleProjDrefExplicitLod   opcode = 94
	opImageFetch                       opcode = 95
	opImageGather                      opcode = 96
	opImageDrefGather                  opcode = 97
	opImageRead                        opcode = 98
	opImageWrite                       opcode = 99
	opImage                            opcode = 100
	opImageQuerySizeLod                opcode = 103
	opImageQuerySize                   opcode = 104
	opImageQueryLod                    opcode = 105
	opImageQueryLevels                 opcode = 106
	opImageQuerySamples                opcode = 107
	opConvertFToU                      opcode = 109
	opConvertFToS                      opcode = 110
	opConvertSToF                      opcode = 111
	opConvertUToF                      opcode = 112
	opUConvert                         opcode = 113
	opSConvert                         opcode = 114
	opFConvert                         opcode = 115
	opQuantizeToF16                    opcode = 116
	opConvertPtrToU                    opcode = 117
	opConvertUToPtr                    opcode = 120
	opBitcast                          opcode = 124
	opSNegate                          opcode = 126
	opFNegate                          opcode = 127
	opIAdd                             opcode = 128
	opFAdd                             opcode = 129
	opISub                             opcode = 130
	opFSub                             opcode = 131
	opIMul                             opcode = 132
	opFMul                             opcode = 133
	opUDiv                             opcode = 134
	opSDiv                             opcode = 135
	opFDiv                             opcode = 136
	opUMod                             opcode = 137
	opSRem                             opcode = 138
	opSMod                             opcode = 139
	opFRem                             opcode = 140
	opFMod                             opcode = 141
	opVectorTimesScalar                opcode = 142
	opMatrixTimesScalar                opcode = 143
	opVectorTimesMatrix                opcode = 144
	opMatrixTimesVector                opcode = 145
	opMatrixTimesMatrix                opcode = 146
	opOuterProduct                     opcode = 147
	opDot                              opcode = 148
	opIAddCarry                        opcode = 149
	opISubBorrow                       opcode = 150
	opUMulExtended                     opcode = 151
	opSMulExtended                     opcode = 152
	opAny                              opcode = 154
	opAll                              opcode = 155
	opIsNan                            opcode = 156
	opIsInf                            opcode = 157
	opLogicalEqual                     opcode = 164
	opLogicalNotEqual                  opcode = 165
	opLogicalOr                        opcode = 166
	opLogicalAnd                       opcode = 167
	opLogicalNot                       opcode = 168
	opSelect                           opcode = 169
	opIEqual                           opcode = 170
	opINotEqual                        opcode = 171
	opUGreaterThan                     opcode = 172
	opSGreaterThan                     opcode = 173
	opUGreaterThanEqual                opcode = 174
	opSGreaterThanEqual                opcode = 175
	opULessThan                        opcode = 176
	opSLessThan                        opcode = 177
	opULessThanEqual                   opcode = 178
	opSLessThanEqual                   opcode = 179
	opFOrdEqual                        opcode = 180
	opFUnordEqual                      opcode = 181
	opFOrdNotEqual                     opcode = 182
	opFUnordNotEqual                   opcode = 183
	opFOrdLessThan                     opcode = 184
	opFUnordLessThan                   opcode = 185
	opFOrdGreaterThan                  opcode = 186
	opFUnordGreaterThan                opcode = 187
	opFOrdLessThanEqual                opcode = 188
	opFUnordLessThanEqual              opcode = 189
	opFOrdGreaterThanEqual             opcode = 190
	opFUnordGreaterThanEqual           opcode = 191
	opShiftRightLogical                opcode = 194
	opShiftRightArithmetic             opcode = 195
	opShiftLeftLogical                 opcode = 196
	opBitwiseOr                        opcode = 197
	opBitwiseXor                       opcode = 198
	opBitwiseAnd                       opcode = 199
	opNot                              opcode = 200
	opBitFieldInsert                   opcode = 201
	opBitFieldSExtract                 opcode = 202
	opBitFieldUExtract                 opcode = 203
	opBitReverse                       opcode = 204
	opBitCount                         opcode = 205
	opDPdx                             opcode = 207
	opDPdy                             opcode = 208
	opFwidth                           opcode = 209
	opDPdxFine                         opcode = 210
	opDPdyFine                         opcode = 211
	opFwidthFine                       opcode = 212
	opDPdxCoarse                       opcode = 213
	opDPdyCoarse                       opcode = 214
	opFwidthCoarse                     opcode = 215
	opControlBarrier                   opcode = 224
	opMemoryBarrier                    opcode = 225
	opAtomicLoad                       opcode = 227
	opAtomicStore                      opcode = 228
	opAtomicExchange                   opcode = 229
	opAtomicCompareExchange            opcode = 230
	opAtomicIIncrement                 opcode = 232
	opAtomicIDecrement                 opcode = 233
	opAtomicIAdd                       opcode = 234
	opAtomicISub                       opcode = 235
	opAtomicSMin                       opcode = 236
	opAtomicUMin                       opcode = 237
	opAtomicSMax                       opcode = 238
	opAtomicUMax                       opcode = 239
	opAtomicAnd                        opcode = 240
	opAtomicOr                         opcode = 241
	opAtomicXor                        opcode = 242
	opPhi                              opcode = 245
	opLoopMerge                        opcode = 246
	opSelectionMerge                   opcode = 247
	opLabel                            opcode = 248
	opBranch                           opcode = 249
	opBranchConditional                opcode = 250
	opSwitch                           opcode = 251
	opKill                             opcode = 252
	opReturn                           opcode = 253
	opReturnValue                      opcode = 254
	opUnreachable                      opcode = 255
	opImageSparseSampleImplicitLod     opcode = 305
	opImageSparseSampleExplicitLod     opcode = 306
	opImageSparseSampleDrefImplicitLod opcode = 307
	opImageSparseSampleDrefExplicitLod opcode = 308
	opImageSparseFetch                 opcode = 313
	opImageSparseGather                opcode = 314
	opImageSparseDrefGather            opcode = 315
	opImageSparseTexelsResident        opcode = 316
	opNoLine                           opcode = 317
	opImageSparseRead                  opcode = 320
	opModuleProcessed                  opcode = 330
	opExecutionModeID                  opcode = 331
	opDecorateID                       opcode = 332
	opCopyLogical                      opcode = 400
	opPtrEqual                         opcode = 401
	opPtrNotEqual                      opcode = 402
	opPtrDiff                          opcode = 403
	opTerminateInvocation              opcode = 4416
	opDemoteToHelperInvocation         opcode = 5380
	opIsHelperInvocation               opcode = 5381
	opAtomicFMin                       opcode = 5614
	opAtomicFMax                       opcode = 5615
	opDecorateString                   opcode = 5632
	opMemberDecorateString             opcode = 5633
	opAtomicFAdd                       opcode = 6035
)

var opcodeNames = [...]numbered{
	{0, "Nop"}, {1, "Undef"}, {2, "SourceContinued"}, {3, "Source"}, {4, "SourceExtension"}, {5, "Name"},
	{6, "MemberName"}, {7, "String"}, {8, "Line"}, {10, "Extension"}, {11, "ExtInstImport"}, {12, "ExtInst"},
	{14, "MemoryModel"}, {15, "EntryPoint"}, {16, "ExecutionMode"}, {17, "Capability"}, {19, "TypeVoid"},
	{20, "TypeBool"}, {21, "TypeInt"}, {22, "TypeFloat"}, {23, "TypeVector"}, {24, "TypeMatrix"}, {25, "TypeImage"},
	{26, "TypeSampler"}, {27, "TypeSampledImage"}, {28, "TypeArray"}, {29, "TypeRuntimeArray"}, {30, "TypeStruct"},
	{32, "TypePointer"}, {33, "TypeFunction"}, {39, "TypeForwardPointer"}, {41, "ConstantTrue"},
	{42, "ConstantFalse"}, {43, "Constant"}, {44, "ConstantComposite"}, {46, "ConstantNull"},
	{48, "SpecConstantTrue"}, {49, "SpecConstantFalse"}, {50, "SpecConstant"}, {51, "SpecConstantComposite"},
	{52, "SpecConstantOp"}, {54, "Function"}, {55, "FunctionParameter"}, {56, "FunctionEnd"}, {57, "FunctionCall"},
	{59, "Variable"}, {60, "ImageTexelPointer"}, {61, "Load"}, {62, "Store"}, {63, "CopyMemory"},
	{65, "AccessChain"}, {66, "InBoundsAccessChain"}, {67, "PtrAccessChain"}, {68, "ArrayLength"}, {71, "Decorate"},
	{72, "MemberDecorate"}, {73, "DecorationGroup"}, {74, "GroupDecorate"}, {75, "GroupMemberDecorate"},
	{77, "VectorExtractDynamic"}, {78, "VectorInsertDynamic"}, {79, "VectorShuffle"}, {80, "CompositeConstruct"},
	{81, "CompositeExtract"}, {82, "CompositeInsert"}, {83, "CopyObject"}, {84, "Transpose"}, {86, "SampledImage"},
	{87, "ImageSampleImplicitLod"}, {88, "ImageSampleExplicitLod"}, {89, "ImageSampleDrefImplicitLod"},
	{90, "ImageSampleDrefExplicitLod"}, {91, "ImageSampleProjImplicitLod"}, {92, "ImageSampleProjExplicitLod"},
	{93, "ImageSampleProjDrefImplicitLod"}, {94, "ImageSampleProjDrefExplicitLod"}, {95, "ImageFetch"},
	{96, "ImageGather"}, {97, "ImageDrefGather"}, {98, "ImageRead"}, {99, "ImageWrite"}, {100, "Image"},
	{103, "ImageQuerySizeLod"}, {104, "ImageQuerySize"}, {105, "ImageQueryLod"}, {106, "ImageQueryLevels"},
	{107, "ImageQuerySamples"}, {109, "ConvertFToU"}, {110, "ConvertFToS"}, {111, "ConvertSToF"},
	{112, "ConvertUToF"}, {113, "UConvert"}, {114, "SConvert"}, {115, "FConvert"}, {116, "QuantizeToF16"},
	{117, "ConvertPtrToU"}, {120, "ConvertUToPtr"}, {124, "Bitcast"}, {126, "SNegate"}, {127, "FNegate"},
	{128, "IAdd"}, {129, "FAdd"}, {130, "ISub"}, {131, "FSub"}, {132, "IMul"}, {133, "FMul"}, {134, "UDiv"},
	{135, "SDiv"}, {136, "FDiv"}, {137, "UMod"}, {138, "SRem"}, {139, "SMod"}, {140, "FRem"}, {141, "FMod"},
	{142, "VectorTimesScalar"}, {143, "MatrixTimesScalar"}, {144, "VectorTimesMatrix"}, {145, "MatrixTimesVector"},
	{146, "MatrixTimesMatrix"}, {147, "OuterProduct"}, {148, "Dot"}, {149, "IAddCarry"}, {150, "ISubBorrow"},
	{151, "UMulExtended"}, {152, "SMulExtended"}, {154, "Any"}, {155, "All"}, {156, "IsNan"}, {157, "IsInf"},
	{164, "LogicalEqual"}, {165, "LogicalNotEqual"}, {166, "LogicalOr"}, {167, "LogicalAnd"}, {168, "LogicalNot"},
	{169, "Select"}, {170, "IEqual"}, {171, "INotEqual"}, {172, "UGreaterThan"}, {173, "SGreaterThan"},
	{174, "UGreaterThanEqual"}, {175, "SGreaterThanEqual"}, {176, "ULessThan"}, {177, "SLessThan"},
	{178, "ULessThanEqual"}, {179, "SLessThanEqual"}, {180, "FOrdEqual"}, {181, "FUnordEqual"},
	{182, "FOrdNotEqual"}, {183, "FUnordNotEqual"}, {184, "FOrdLessThan"}, {185, "FUnordLessThan"},
	{186, "FOrdGreaterThan"}, {187, "FUnordGreaterThan"}, {188, "FOrdLessThanEqual"}, {189, "FUnordLessThanEqual"},
	{190, "FOrdGreaterThanEqual"}, {191, "FUnordGreaterThanEqual"}, {194, "ShiftRightLogical"},
	{195, "ShiftRightArithmetic"}, {196, "ShiftLeftLogical"}, {197, "BitwiseOr"}, {198, "BitwiseXor"},
	{199, "BitwiseAnd"}, {200, "Not"}, {201, "BitFieldInsert"}, {202, "BitFieldSExtract"},
	{203, "BitFieldUExtract"}, {204, "BitReverse"}, {205, "BitCount"}, {207, "DPdx"}, {208, "DPdy"},
	{209, "Fwidth"}, {210, "DPdxFine"}, {211, "DPdyFine"}, {212, "FwidthFine"}, {213, "DPdxCoarse"},
	{214, "DPdyCoarse"}, {215, "FwidthCoarse"}, {224, "ControlBarrier"}, {225, "MemoryBarrier"},
	{227, "AtomicLoad"}, {228, "AtomicStore"}, {229, "AtomicExchange"}, {230, "AtomicCompareExchange"},
	{232, "AtomicIIncrement"}, {233, "AtomicIDecrement"}, {234, "AtomicIAdd"}, {235, "AtomicISub"},
	{236, "AtomicSMin"}, {237, "AtomicUMin"}, {238, "AtomicSMax"}, {239, "AtomicUMax"}, {240, "AtomicAnd"},
	{241, "AtomicOr"}, {242, "AtomicXor"}, {245, "Phi"}, {246, "LoopMerge"}, {247, "SelectionMerge"},
	{248, "Label"}, {249, "Branch"}, {250, "BranchConditional"}, {251, "Switch"}, {252, "Kill"}, {253, "Return"},
	{254, "ReturnValue"}, {255, "Unreachable"}, {305, "ImageSparseSampleImplicitLod"},
	{306, "ImageSparseSampleExplicitLod"}, {307, "ImageSparseSampleDrefImplicitLod"},
	{308, "ImageSparseSampleDrefExplicitLod"}, {313, "ImageSparseFetch"}, {314, "ImageSparseGather"},
	{315, "ImageSparseDrefGather"}, {316, "ImageSparseTexelsResident"}, {317, "NoLine"}, {320, "ImageSparseRead"},
	{330, "ModuleProcessed"}, {331, "ExecutionModeId"}, {332, "DecorateId"}, {400, "CopyLogical"},
	{401, "PtrEqual"}, {402, "PtrNotEqual"}, {403, "PtrDiff"}, {4416, "TerminateInvocation"},
	{5380, "DemoteToHelperInvocation"}, {5381, "IsHelperInvocation"}, {5614, "AtomicFMin"}, {5615, "AtomicFMax"},
	{5632, "DecorateString"}, {5633, "MemberDecorateString"}, {6035, "AtomicFAdd"},
}

func (op opcode) String() string {
	if name := lookup(opcodeNames[:], uint32(op)); name != "" {
		return "Op" + name
	}
	return "opcode " + strconv.Itoa(int(op))
}
