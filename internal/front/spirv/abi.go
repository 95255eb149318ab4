package spirv

// This file is the Go side of rivet_shader.h: the layout of what a shader shares with its caller.
// Programs are built against it, so nothing here may move.

// Offsets in struct rivet_invocation, the inputs and outputs of one vertex or fragment.
const (
	InvocationPosition          = 0
	InvocationHelper            = 16
	InvocationBackFacing        = 20
	InvocationDepth             = 24
	InvocationSamplePosition    = 40
	InvocationBarycentric       = 48
	InvocationSampleMask        = 64
	InvocationPrimitive         = 68
	InvocationVertexIndex       = 92
	InvocationClipDistances     = 112
	InvocationCullDistances     = InvocationClipDistances + 4*Distances
	InvocationLinearBarycentric = 176
	InvocationIn                = 192
	InvocationOut               = InvocationIn + maxLocations*LocationSize
	InvocationSize              = InvocationOut + maxLocations*LocationSize

	LocationSize = 16
	maxLocations = 32
	Distances    = 8 // to clip by, and as many to cull by
)

// Offsets in struct rivet_workgroup.
const (
	WorkgroupID    = 0
	WorkgroupCount = 12
	WorkgroupSize  = 24
)

// Places in struct rivet_resources and struct rivet_descriptor, counted in pointers.
const (
	ResourcesPushConstants = MaxSets // after one pointer for each set
	ResourcesWords         = MaxSets + 1

	DescriptorData    = 0
	DescriptorSampler = 1
	DescriptorSize    = 2
	DescriptorWords   = 3
	DescriptorOverrun = DescriptorSampler // which a buffer does not need; see bounds.go
)

// DescriptorSpace is the address space of the images and samplers that calls to lgc.create.image.* take.
const DescriptorSpace = 4

// The built-in variables that are no field of struct rivet_invocation.
const (
	builtInFrontFacing          = 17
	builtInHelperInvocation     = 23
	builtInNumWorkgroups        = 24
	builtInWorkgroupSize        = 25
	builtInWorkgroupID          = 26
	builtInLocalInvocationID    = 27
	builtInGlobalInvocationID   = 28
	builtInLocalInvocationIndex = 29
)

// invocationFields maps the other built-in variables to struct rivet_invocation.
var invocationFields = [...]struct {
	builtIn       uint32
	offset, words int
}{
	{0, InvocationPosition, 4},              // Position
	{15, InvocationPosition, 4},             // FragCoord
	{22, InvocationDepth, 1},                // FragDepth
	{1, 28, 1},                              // PointSize
	{16, 32, 2},                             // PointCoord
	{19, InvocationSamplePosition, 2},       // SamplePosition
	{5286, InvocationBarycentric, 3},        // BaryCoordKHR
	{5287, InvocationLinearBarycentric, 3},  // BaryCoordNoPerspKHR
	{18, 60, 1},                             // SampleId
	{20, InvocationSampleMask, 1},           // SampleMask
	{7, InvocationPrimitive, 1},             // PrimitiveId
	{9, 72, 1},                              // Layer
	{10, 76, 1},                             // ViewportIndex
	{4440, 80, 1},                           // ViewIndex
	{4438, 84, 1},                           // DeviceIndex
	{4444, 88, 1},                           // ShadingRateKHR
	{4432, 88, 1},                           // PrimitiveShadingRateKHR
	{42, InvocationVertexIndex, 1},          // VertexIndex
	{5, InvocationVertexIndex, 1},           // VertexId
	{43, 96, 1},                             // InstanceIndex
	{6, 96, 1},                              // InstanceId
	{4424, 100, 1},                          // BaseVertex
	{4425, 104, 1},                          // BaseInstance
	{4426, 108, 1},                          // DrawIndex
	{3, InvocationClipDistances, Distances}, // ClipDistance
	{4, InvocationCullDistances, Distances}, // CullDistance
}

// The functions that stand for what the invocations of a quad or workgroup do together. Translate only declares
// them; whoever schedules the invocations must replace the calls.
const (
	BarrierFunc     = "rivet.barrier"      // void()
	DerivativeXFunc = "rivet.derivative.x" // float(float)
	DerivativeYFunc = "rivet.derivative.y"
)

// IndivisiblePrefix starts the names of functions that do an atomic operation by a plain load and store. With
// Options.Lockstep they are marked not to be inlined, so that invocations can be made to call them one at a time.
const IndivisiblePrefix = "shader.indivisible"

// SampleFunc, followed by the result type, names the functions that sample an image. They take a Dimension,
// flags, an image, a sampler, a mask, and then one value for each bit that is set in the mask.
const SampleFunc = "lgc.create.image.sample"

// The positions of the bits in that mask.
const (
	SampleCoordinate = iota // with the layer last
	SampleProjective        // a divisor of the coordinate and the reference
	SampleComponent
	SampleDerivativeX
	SampleDerivativeY
	SampleLod
	SampleLodBias
	SampleLodClamp
	SampleOffset
	SampleReference // for a depth comparison
	SampleOperands
)
