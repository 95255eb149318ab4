package render

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
	"rivet/internal/front/spirv"
)

// maxContents is the most bytes in one buffer or image.
const maxContents = 1 << 30

func (r *Run) loadBuffers(b *binding) error {
	count := b.variable.Type.Descriptors()
	if b.zeros != "" {
		size, err := strconv.ParseUint(b.zeros, 0, 64)
		if err != nil || size > maxContents/uint64(max(count, 1)) {
			return diag.Usagef("--zero %s takes a number of bytes, up to %d in all, not %q", b.key(), maxContents, b.zeros)
		}
		for range max(count, 1) {
			b.contents = append(b.contents, make([]byte, size))
		}
	}
	for _, path := range b.files {
		data, err := fileio.Read(path)
		if err != nil {
			return err
		}
		b.contents = append(b.contents, data)
	}
	if count != 0 && len(b.contents) != count {
		return r.errorf("%s takes %s, not %d", b, plural(count, "buffer"), len(b.contents))
	}
	for _, data := range b.contents {
		if len(data) < b.leastSize() {
			return r.errorf("%s needs at least %d bytes, but is given %d", b, b.leastSize(), len(data))
		}
	}
	return nil
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// find returns the part of f that has a path, and notes the paths that it passes.
func find(f spirv.Field, path string, passed map[string]bool) (spirv.Field, bool) {
	for part := range f.Parts() {
		rest, within := strings.CutPrefix(path, part.Path)
		switch {
		case within && rest == "":
			return part, true
		case within && (rest[0] == '.' || rest[0] == '[') || part.Path == "":
			return find(part, path, passed)
		case f.Type.Kind == spirv.Struct:
			passed[part.Path] = true
		}
	}
	return f, false
}

// setUniform sets a member of a block, named with or without the block. What nothing sets in that block is zero.
func (r *Run) setUniform(a Assignment) error {
	passed, found := map[string]bool{}, false
	for _, b := range r.bindings {
		for _, v := range b.views {
			path := a.Name
			if first, rest, _ := strings.Cut(path, "."); rest != "" && (first == v.Name || first == v.block.Type.Name) {
				path = rest
			}
			if field, ok := find(v.block, path, passed); ok && v.Type == v.block.Type {
				if err := r.setField(b, field, a); err != nil {
					return err
				}
				found = true
			}
		}
	}
	if found {
		return nil
	}
	d := r.errorf("the shader has no uniform %q", a.Name)
	if near := diag.Nearest(a.Name, maps.Keys(passed)); near != "" {
		d = d.Notef("did you mean %s?", near)
	} else if len(passed) > 0 {
		d = d.Notef("it has %s", strings.Join(slices.Sorted(maps.Keys(passed)), ", "))
	}
	return d
}

func (r *Run) setField(b *binding, field spirv.Field, a Assignment) error {
	if b.contents == nil {
		b.contents = [][]byte{make([]byte, b.leastSize())}
	}
	if path, ok := strings.CutPrefix(a.Value, "@"); ok && field.Type.Kind == spirv.Pointer {
		contents, err := fileio.Read(path)
		b.pointers = append(b.pointers, pointer{field, path, contents})
		return err
	}
	if err := field.Set(b.contents[0], fields(a.Value)); err != nil {
		return r.errorf("uniform %s: %v", a.Name, err)
	}
	return nil
}
