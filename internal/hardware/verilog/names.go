package verilog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rivet/internal/hardware/netlist"
)

// longestName bounds each part of a name, well within the 1,024 characters that the standard promises.
const longestName = 64

// A name from a description always follows a prefix and an underscore, so only the keywords that have one can clash
// (IEEE 1800-2017, annex B).
var keywords = strings.Fields(`accept_on always_comb always_ff always_latch first_match ignore_bins illegal_bins join_any
	join_none pulsestyle_ondetect pulsestyle_onevent reject_on s_always s_eventually s_nexttime s_until s_until_with
	sync_accept_on sync_reject_on until_with wait_order`)

func (w *writer) newName(c *netlist.Cell) string {
	name := cmp.Or(c.Name, operators[c.Op].noun)
	if c.Section != nil && c.Section.Prefix != "" {
		name = shortened(c.Section.Prefix) + "_" + shortened(name)
	}
	return w.unique(name)
}

func shortened(name string) string { return name[:min(len(name), longestName)] }

// unique returns a legal name that nothing else in the module has.
func (w *writer) unique(wanted string) string {
	wanted = w.Identifier(wanted[:min(len(wanted), 2*longestName+1)])
	name := wanted
	for w.taken[name] > 0 || slices.Contains(keywords, name) {
		w.taken[wanted] = max(w.taken[wanted], 1) + 1
		name = fmt.Sprintf("%s_%d", wanted, w.taken[wanted])
	}
	w.taken[name] = 1
	return name
}
