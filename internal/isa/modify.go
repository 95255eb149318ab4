package isa

import (
	"strings"

	"rivet/internal/isa/bundled"

	"rivet/internal/base/diag"
)

// Modify returns the set that `.option arch` asks for: a whole arch string, or changes such as
// "+zbb, -c". Users' extensions stay enabled. Instruction IDs differ from one set to another.
func Modify(s *Set, changes string) (*Set, error) {
	config := s.Config()
	for change := range strings.SplitSeq(strings.ToLower(changes), ",") {
		switch change = strings.TrimSpace(change); {
		case strings.HasPrefix(change, "rv"):
			config.March = change
		case strings.HasPrefix(change, "+"):
			config.March = s.Arch() + "_" + change[1:]
		case change == "-i" || change == "-e":
			return nil, diag.Errorf(diag.Pos{}, "the base ISA cannot be removed")
		case strings.HasPrefix(change, "-") && bundled.Has(change[1:]):
			config.March = s.ArchWithout(change[1:])
		case strings.HasPrefix(change, "-"):
			return nil, diag.Errorf(diag.Pos{}, "%q is not a bundled extension, so it cannot be removed", change[1:])
		default:
			return nil, diag.Errorf(diag.Pos{}, "expected an arch string, or an extension after + or -, found %q", change)
		}
		var err error
		if s, err = Load(config); err != nil {
			return nil, err
		}
	}
	return s, nil
}
