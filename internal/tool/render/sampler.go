package render

import (
	"slices"
	"strings"

	"rivet/internal/base/diag"
)

// sampling is struct rivet_sampler.
type sampling struct {
	MagFilter, MinFilter, MipFilter, Compare uint32
	Wrap                                     [3]uint32
}

// defaultSampling is linear and repeating, and passes a depth that is less or equal.
var defaultSampling = sampling{MagFilter: 1, MinFilter: 1, MipFilter: 1, Compare: 3}

// The words of --sampler, each at its number in rivet_shader.h.
var (
	filters     = []string{"nearest", "linear"}
	mipFilters  = []string{"mip-nearest", "mip-linear"}
	wraps       = []string{"repeat", "mirror", "clamp", "border", "mirror-clamp"}
	comparisons = []string{"never", "less", "equal", "less-equal", "greater", "not-equal", "greater-equal", "always"}
)

func (s *sampling) apply(words string) error {
	for _, word := range fields(words) {
		if i := slices.Index(filters, word); i >= 0 {
			s.MagFilter, s.MinFilter = uint32(i), uint32(i)
		} else if i := slices.Index(mipFilters, word); i >= 0 {
			s.MipFilter = uint32(i)
		} else if i := slices.Index(wraps, word); i >= 0 {
			s.Wrap = [3]uint32{uint32(i), uint32(i), uint32(i)}
		} else if i := slices.Index(comparisons, word); i >= 0 {
			s.Compare = uint32(i)
		} else {
			return diag.Usagef("--sampler does not know %q; it takes %s", word,
				strings.Join(slices.Concat(filters, mipFilters, wraps, comparisons), ", "))
		}
	}
	return nil
}

// setSampling applies the settings for all samplers, then those for single ones.
func (r *Run) setSampling() error {
	all, single := defaultSampling, []Assignment(nil)
	for _, a := range r.Samplers {
		if a.Name != "" {
			single = append(single, a)
		} else if err := all.apply(a.Value); err != nil {
			return err
		}
	}
	for _, b := range r.bindings {
		b.sampling = all
	}
	return r.assign("--sampler", single, func(b *binding, words string) error { return b.sampling.apply(words) })
}
