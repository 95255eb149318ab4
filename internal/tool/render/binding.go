package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/front/spirv"
)

// An Assignment is NAME=VALUE from the command line.
type Assignment struct{ Name, Value string }

// A binding is what one descriptor, or the push constants, hold for a run.
type binding struct {
	variable *spirv.Variable // a buffer or image if there is one here, else a sampler
	element  *spirv.Type     // the type of the variable without its arrays
	used     bool
	views    []view // of a buffer: how each variable that is bound here sees it

	files    []string // from --texture or --buffer
	zeros    string   // from --zero
	sampling sampling
	contents [][]byte // of each element; an image's with its header.
	pointers []pointer
}

// A pointer is a uniform that is given the address of a file's contents.
type pointer struct {
	field    spirv.Field
	path     string
	contents []byte
}

// A view is a variable of a buffer, with its block.
type view struct {
	*spirv.Variable
	block spirv.Field
}

// leastSize returns how many bytes a buffer must have.
func (b *binding) leastSize() (size int) {
	for _, v := range b.views {
		size = max(size, v.block.Size())
	}
	return size
}

func (b *binding) isPush() bool   { return b.variable.Storage == spirv.PushConstant }
func (b *binding) isBuffer() bool { return b.variable.Storage != spirv.UniformConstant }

// image returns the type of the image that is bound here, or nil.
func (b *binding) image() *spirv.Type {
	switch b.element.Kind {
	case spirv.Image:
		return b.element
	case spirv.SampledImage:
		return b.element.Elem
	}
	return nil
}

// key returns how the command line can name b.
func (b *binding) key() string {
	switch v := b.variable; {
	case b.isPush():
		return "push"
	case v.Set != 0:
		return fmt.Sprintf("%d.%d", v.Set, v.Binding)
	default:
		return strconv.Itoa(v.Binding)
	}
}

func (b *binding) String() string {
	name := "binding " + b.key()
	if b.isPush() {
		name = "the block of push constants"
	}
	if b.variable.Name == "" {
		return name
	}
	return fmt.Sprintf("%s (%s)", name, b.variable.Name)
}

// findBindings groups the variables by binding. An image and a sampler may share one, as they often do in HLSL.
func (r *Run) findBindings() error {
	byKey := map[string]*binding{}
	for _, s := range r.stages() {
		for _, v := range s.module.Variables {
			if !v.IsResource() && v.Storage != spirv.PushConstant {
				continue
			}
			b, err := s.newBinding(v)
			if err != nil {
				return err
			}
			if known := byKey[b.key()]; known == nil {
				byKey[b.key()], r.bindings = b, append(r.bindings, b)
			} else if !known.merge(b) {
				return s.errorf("%s is also used by %s, which is something else", known, v.Name).Notef("give each a binding of its own")
			}
		}
	}
	return nil
}

func (s *stage) newBinding(v *spirv.Variable) (*binding, error) {
	b := &binding{variable: v, element: v.Type, used: slices.Contains(s.entry.Uses, v), sampling: defaultSampling}
	for b.element.Kind == spirv.Array || b.element.Kind == spirv.RuntimeArray {
		b.element = b.element.Elem
	}
	if !b.isBuffer() {
		return b, nil
	}
	block, err := s.module.Block(b.element)
	if err != nil && !b.used {
		return b, nil
	}
	b.views = []view{{v, block}}
	return b, err
}

// merge adds another variable of the same binding, and reports whether the two can share it.
func (b *binding) merge(other *binding) bool {
	switch {
	case !other.used:
	case !b.used:
		*b = *other
	case b.isBuffer() != other.isBuffer() || b.variable.Type.Descriptors() != other.variable.Type.Descriptors():
		return false
	case b.element.Kind == spirv.Sampler:
		*b = *other
	default:
		b.views = append(b.views, other.views...)
	}
	return true
}

// lookup returns the binding that is called BINDING, SET.BINDING, "push" or by its variable's name, or nil.
// A number alone is of set 0 or, failing that, of the lowest set that has it.
func (r *Run) lookup(name string) *binding {
	var found []*binding
	for _, b := range r.bindings {
		v := b.variable
		numbered := !b.isPush() && (name == strconv.Itoa(v.Binding) || name == fmt.Sprintf("%d.%d", v.Set, v.Binding))
		viewed := slices.ContainsFunc(b.views, func(v view) bool { return name == v.Name || name == v.block.Type.Name })
		if numbered || viewed || name == b.key() || name == v.Name {
			found = append(found, b)
		}
	}
	if len(found) == 0 {
		return nil
	}
	return slices.MinFunc(found, func(a, b *binding) int { return cmp.Compare(a.variable.Set, b.variable.Set) })
}

// assign applies the values of one flag. Those for bindings that the shader lacks get a warning.
func (r *Run) assign(flag string, values []Assignment, apply func(b *binding, value string) error) error {
	for _, a := range values {
		b := r.lookup(a.Name)
		if b == nil {
			r.warnf("%s %s is ignored: the shader has no such binding", flag, a.Name)
		} else if err := apply(b, a.Value); err != nil {
			return err
		}
	}
	return nil
}

// bind gathers the contents of every binding from the configuration.
func (r *Run) bind() error {
	if err := r.findBindings(); err != nil {
		return err
	}
	addFile := func(buffer bool, hint string) func(*binding, string) error {
		return func(b *binding, path string) error {
			if buffer && !b.isBuffer() || !buffer && b.image() == nil {
				return r.errorf("%s is not %s", b, hint)
			}
			b.files = append(b.files, path)
			return nil
		}
	}
	if err := cmp.Or(
		r.assign("--texture", r.Textures, addFile(false, "an image; a buffer is given by --buffer")),
		r.assign("--buffer", r.Buffers, addFile(true, "a buffer; an image is given by --texture")),
		r.assign("--zero", r.Zeros, func(b *binding, size string) error { b.zeros = size; return nil }),
		r.setSampling(),
	); err != nil {
		return err
	}
	for _, b := range r.bindings {
		if err := r.load(b); err != nil {
			return err
		}
	}
	for _, a := range r.Uniforms {
		if err := r.setUniform(a); err != nil {
			return err
		}
	}
	return r.checkGiven()
}

func (r *Run) load(b *binding) (err error) {
	switch {
	case b.zeros != "" && len(b.files) > 0:
		return r.errorf("%s is given both a file and --zero", b)
	case b.zeros == "" && len(b.files) == 0:
		return nil
	case b.isBuffer():
		return r.loadBuffers(b)
	case b.image() != nil:
		return r.loadImages(b)
	}
	return r.errorf("%s is a sampler, which has no contents", b)
}

func (r *Run) checkGiven() error {
	var missing diag.List
	for _, b := range r.bindings {
		if !b.used || b.contents != nil || b.element.Kind == spirv.Sampler {
			continue
		}
		d := r.errorf("%s is not given", b)
		switch {
		case b.image() != nil && b.image().Storable:
			d = d.Notef("add --texture %[1]s=FILE or --zero %[1]s=WxH", b.key())
		case b.image() != nil:
			d = d.Notef("add --texture %s=FILE", b.key())
		case b.variable.IsStorageBuffer() || len(b.element.Members) == 0:
			d = d.Notef("add --buffer %[1]s=FILE or --zero %[1]s=BYTES", b.key())
		default:
			d = d.Notef("add --uniform %s=VALUE or --buffer %s=FILE", cmp.Or(b.element.Members[0].Name, "NAME"), b.key())
		}
		missing = append(missing, d)
	}
	for _, a := range r.Saves {
		if b := r.lookup(a.Name); b == nil || !b.used && b.contents == nil || b.element.Kind == spirv.Sampler {
			missing = append(missing, r.errorf("cannot save %s: the shader uses no such buffer or image", a.Name))
		}
	}
	return missing.Err()
}

func fields(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}
