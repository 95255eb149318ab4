package model

import (
	"slices"
	"strings"
	"sync"
)

// CSR is a named control and status register.
type CSR struct {
	Name   string
	Number int
	Bits   int    // its width as behaviours see it by name
	State  *State // the state that it gives access to, or nil if the simulator defines it
}

// csrTable holds CSRs in the order declared.
type csrTable struct {
	list    []*CSR
	names   map[string]*CSR
	numbers map[int]*CSR // the first that has each
}

func (t *csrTable) add(csr *CSR) {
	if t.names == nil {
		t.names, t.numbers = map[string]*CSR{}, map[int]*CSR{}
	}
	t.list, t.names[csr.Name] = append(t.list, csr), csr
	if t.numbers[csr.Number] == nil {
		t.numbers[csr.Number] = csr
	}
}

// AddCSR lists a CSR, whose name is new.
func (s *Set) AddCSR(csr *CSR) { s.allCSRs().add(csr) }

// AddCSRsLater is AddCSR for all that read returns, which is called only if the CSRs so far cannot answer a question.
func (s *Set) AddCSRsLater(read func() []*CSR) {
	earlier := s.allCSRs
	s.allCSRs = sync.OnceValue(func() *csrTable {
		all := new(csrTable)
		for _, csr := range slices.Concat(earlier().list, read()) {
			all.add(csr)
		}
		return all
	})
}

// CSRs returns every CSR, in the order declared.
func (s *Set) CSRs() []*CSR { return s.allCSRs().list }

// CSRNamed returns the CSR with a name, in either case, or nil.
func (s *Set) CSRNamed(name string) *CSR {
	name = strings.ToLower(name)
	if csr := s.firstCSRs.names[name]; csr != nil {
		return csr
	}
	return s.allCSRs().names[name]
}

// CSRAt returns the CSR with a number, or nil. Of several names it gives the first declared.
func (s *Set) CSRAt(number int) *CSR {
	if csr := s.firstCSRs.numbers[number]; csr != nil {
		return csr
	}
	return s.allCSRs().numbers[number]
}
