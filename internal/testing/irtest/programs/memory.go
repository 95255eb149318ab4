package programs

import "fmt"

// region is memory that a function may use. It is aligned to 16 bytes.
type region struct {
	base string
	size int
}

// reach is how many bytes lie in the region from each address on.
const reach = 64

type address struct {
	pointer string
	align   int
}

func (p *program) offset(pointer string, scale int, index value) string {
	return p.untyped("getelementptr %s[%d x i8], ptr %s, %s", pick(p, "", "inbounds "), scale, pointer, index)
}

func (p *program) fixedAddress(r region) address {
	room := r.size - reach
	return address{p.offset(r.base, 16, constant(p.word, int64(p.IntN(1+pick(p, room, min(room, 200))/16)))), 16}
}

func (p *program) address() address {
	r := pick(p, p.regions...)
	scale, mask := pick(p, 1, 2, 4, 8, 12, 16), pick(p, 7, 15, 127)
	if r.size -= scale * (mask + 4); r.size < reach || p.oneIn(3) {
		return p.fixedAddress(pick(p, p.regions...))
	}
	t := pick(p, p.word, p.word, 32, 8)
	index := p.binary("and", p.known(t), constant(t, int64(mask)))
	if t != p.word && p.oneIn(2) {
		index = p.cast(pick(p, "zext", "zext nneg", "sext"), index, p.word)
	}
	if index.typ != 8 && p.oneIn(2) {
		index = p.binary("add", index, constant(index.typ, p.Int64N(4)))
	}
	if p.oneIn(2) {
		return address{p.offset(p.fixedAddress(r).pointer, scale, index), scale & -scale}
	}
	return address{p.fixedAddress(region{p.offset(r.base, scale, index), r.size}).pointer, scale & -scale}
}

// inMemory avoids the widths whose spare bits in memory are unspecified.
func inMemory(t typ) typ {
	if t.isFloat() {
		return t
	}
	return (t + 7) &^ 7
}

func (p *program) load(t typ, from address) value {
	stored := inMemory(t)
	if p.oneIn(3) {
		stored = pick[typ](p, 8, 16, 32)
	}
	return p.convert(p.emit(stored, "load %s, ptr %s, align %d", stored, from.pointer, from.align), t)
}

func (p *program) store(v value, to address) {
	t := inMemory(v.typ)
	if p.oneIn(4) {
		t = pick[typ](p, 8, 16, 32, 64)
	}
	p.line("store %s, ptr %s, align %d", p.settled(p.convert(v, t)), to.pointer, to.align)
}

func (p *program) observe(v value) { p.store(v, p.fixedAddress(p.regions[0])) }

// stackObjects makes frames of every reach, over-aligned and of a size known only at run time.
func (p *program) stackObjects() {
	for range 1 + p.IntN(3) {
		size := pick(p, 64, 64, 256, 496, 1920+16*p.IntN(10), 4000+16*p.IntN(8))
		count := constant(p.word, int64(size))
		if p.oneIn(5) {
			extra := p.binary("and", p.load(p.word, p.fixedAddress(p.regions[0])), constant(p.word, 63))
			count = p.binary("add", extra, count)
		}
		object := p.untyped("alloca i8, %s, align %d", count, pick(p, 16, 16, 16, 16, 64, 4096))
		p.line("call void @llvm.memcpy.p0.p0.%s(ptr align 16 %s, ptr align 16 %%memory, %[1]s %[3]d, i1 false)", p.word, object, size)
		p.regions = append(p.regions, region{object, size}, region{object, size})
	}
}

func (p *program) blockOperation() {
	to, size := p.address(), constant(p.word, p.Int64N(reach))
	start := fmt.Sprintf("ptr align %d %s", to.align, to.pointer)
	if p.oneIn(2) {
		p.line("call void @llvm.memset.p0.%s(%s, %s, %s, i1 false)", p.word, start, p.operand(8, 0), size)
		return
	}
	from := p.address()
	p.line("call void @llvm.memmove.p0.p0.%s(%s, ptr align %d %s, %s, i1 false)", p.word, start, from.align, from.pointer, size)
}
