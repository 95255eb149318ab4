package llvm

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"sync"

	"rivet/internal/ir"
)

// LLVM's debug metadata is close to DWARF's entries, so most fields become an attribute each. The nodes refer to one
// another in cycles; so all entries are made first, then filled in, and then given their places in the tree.

// nodeTags gives the tag of each kind of node that becomes an entry. A field "tag" overrides it.
var nodeTags = map[string]dwarf.Tag{
	"DIBasicType": dwarf.TagBaseType, "DIDerivedType": dwarf.TagTypedef, "DICompositeType": dwarf.TagStructType,
	"DISubroutineType": dwarf.TagSubroutineType, "DISubrange": dwarf.TagSubrangeType, "DIEnumerator": dwarf.TagEnumerator,
	"DITemplateTypeParameter": dwarf.TagTemplateTypeParameter, "DITemplateValueParameter": dwarf.TagTemplateValueParameter,
	"DISubprogram": dwarf.TagSubprogram, "DILexicalBlock": dwarf.TagLexDwarfBlock, "DINamespace": dwarf.TagNamespace,
	"DILocalVariable": dwarf.TagVariable, "DIGlobalVariable": dwarf.TagVariable, "DIImportedEntity": dwarf.TagImportedModule,
}

// tagsByName goes by Go's names for the tags, which are DWARF's without the underscores.
var tagsByName = sync.OnceValue(func() map[string]dwarf.Tag {
	tags := map[string]dwarf.Tag{"structuretype": dwarf.TagStructType}
	for tag := dwarf.TagArrayType; tag <= dwarf.TagImmutableType; tag++ {
		tags[strings.ToLower(tag.String())] = tag
	}
	return tags
})

// The attributes that a field gives as it stands.
var (
	textFields = map[string]dwarf.Attr{"name": dwarf.AttrName, "linkageName": dwarf.AttrLinkageName}
	// Each of these is a number or a node.
	plainFields = map[string]dwarf.Attr{
		"line": dwarf.AttrDeclLine, "baseType": dwarf.AttrType, "type": dwarf.AttrType, "declaration": dwarf.AttrSpecification,
		"vtableHolder": dwarf.AttrContainingType, "containingType": dwarf.AttrContainingType, "entity": dwarf.AttrImport,
		"count": dwarf.AttrCount, "lowerBound": dwarf.AttrLowerBound, "upperBound": dwarf.AttrUpperBound, "value": dwarf.AttrConstValue,
	}
	flagWordAttrs = map[string]ir.DebugAttr{
		"DIFlagFwdDecl": {Name: dwarf.AttrDeclaration}, "DIFlagArtificial": {Name: dwarf.AttrArtificial},
		"DIFlagPrototyped": {Name: dwarf.AttrPrototyped}, "DIFlagEnumClass": {Name: dwarf.AttrEnumClass},
		"DIFlagNoReturn": {Name: dwarf.AttrNoreturn}, "DIFlagExplicit": {Name: dwarf.AttrExplicit},
		"DIFlagExportSymbols": {Name: dwarf.AttrExportSymbols}, "DIFlagVector": {Name: attrGNUVector},
		"DIFlagPublic": number(dwarf.AttrAccessibility, 1), "DIFlagProtected": number(dwarf.AttrAccessibility, 2),
		"DIFlagPrivate":             number(dwarf.AttrAccessibility, 3),
		"DIFlagTypePassByReference": number(dwarf.AttrCalling, 4), "DIFlagTypePassByValue": number(dwarf.AttrCalling, 5),
		"DIFlagVirtual": number(dwarf.AttrVirtuality, 1), "DISPFlagVirtual": number(dwarf.AttrVirtuality, 1),
		"DISPFlagPureVirtual": number(dwarf.AttrVirtuality, 2), "DISPFlagMainSubprogram": {Name: dwarf.AttrMainSubprogram},
	}
	// encodings are DW_ATE_..., by number.
	encodings = strings.Fields(`- address boolean complex_float float signed signed_char unsigned unsigned_char imaginary_float
		packed_decimal numeric_string edited signed_fixed unsigned_fixed decimal_float UTF UCS ASCII`)
)

const attrGNUVector dwarf.Attr = 0x2107

func number(name dwarf.Attr, n int64) ir.DebugAttr {
	if n < 0 {
		return ir.DebugAttr{Name: name, Form: ir.FormSigned, Number: n}
	}
	return ir.DebugAttr{Name: name, Form: ir.FormUnsigned, Number: n}
}

// pendingEntry is an entry, with the fields that mean something only together.
type pendingEntry struct {
	*ir.DebugEntry
	node         int
	kind         string
	scope        int
	size, offset int64
	argument     int64 // of a parameter, from 1
	flags        []string
	extra        ir.DebugAttr // "extraData"; its Name is set if it has a value
	signature    int          // the DISubroutineType of a function
	isLocal      bool
}

func (e *pendingEntry) add(attr ir.DebugAttr) {
	// A name may stand only once in an entry.
	if !slices.ContainsFunc(e.Attrs, func(other ir.DebugAttr) bool { return other.Name == attr.Name }) {
		e.Attrs = append(e.Attrs, attr)
	}
}

func (e *pendingEntry) has(flag string) bool { return slices.Contains(e.flags, flag) }

// kindOf returns the word that a node starts with.
func (u *unit) kindOf(node int) string {
	s := scanner{text: u.module.Source.Text}
	return s.text[node+1 : s.nameEnd(node+1)]
}

// debugEntries returns the entry of the compile unit, with all others below it.
func (t *topLevel) debugEntries() *ir.DebugEntry {
	unit, pending := &ir.DebugEntry{Tag: dwarf.TagCompileUnit}, make([]pendingEntry, len(t.entryNodes))
	t.entries = make(map[int]*ir.DebugEntry, len(pending))
	for i, node := range t.entryNodes {
		kind := t.kindOf(node)
		pending[i] = pendingEntry{DebugEntry: &ir.DebugEntry{Tag: nodeTags[kind]}, node: node, kind: kind}
		t.entries[node] = pending[i].DebugEntry
	}
	for i := range pending {
		t.readTag(&pending[i])
	}
	arguments := map[*ir.DebugEntry]int64{}
	for i := range pending {
		e := &pending[i]
		for field, s := range t.items(e.node) {
			t.readField(e, field, s)
		}
		t.completeEntry(e)
		arguments[e.DebugEntry] = e.argument
	}
	for i := range pending {
		t.placeEntry(&pending[i], unit)
	}
	for _, e := range pending {
		if e.Defined {
			// Parameters come first and in order, and the mark of a variadic function after them.
			rank := func(child *ir.DebugEntry) uint64 {
				if child.Tag == dwarf.TagUnspecifiedParameters {
					return 1 << 32
				}
				return uint64(arguments[child] - 1)
			}
			slices.SortStableFunc(e.Children, func(a, b *ir.DebugEntry) int { return cmp.Compare(rank(a), rank(b)) })
		}
	}
	t.staticStorage()
	return unit
}

func (t *topLevel) readTag(e *pendingEntry) {
	for field, s := range t.items(e.node) {
		if field == "tag" { // LLVM writes it first
			e.Tag = tagsByName()[strings.ReplaceAll(strings.TrimPrefix(s.word(), "DW_TAG_"), "_", "")]
		}
		break
	}
}

// fieldValue reads a number, perhaps after its type, or a reference to an entry.
func (t *topLevel) fieldValue(name dwarf.Attr, s *scanner) (ir.DebugAttr, bool) {
	if s.peek() == '!' {
		if s.byteAt(s.pos+1) == '"' {
			return ir.DebugAttr{}, false
		}
		entry := t.entries[t.follow(s.pos)]
		return ir.DebugAttr{Name: name, Form: ir.FormEntry, Entry: entry}, entry != nil
	}
	word := s.word()
	if startsType(word) {
		word = s.word()
	}
	if n, err := strconv.ParseInt(cmp.Or(map[string]string{"true": "1", "false": "0"}[word], word), 10, 64); err == nil {
		return number(name, n), true
	}
	n, err := strconv.ParseUint(word, 10, 64)
	return ir.DebugAttr{Name: name, Form: ir.FormUnsigned, Number: int64(n)}, err == nil
}

func (t *topLevel) readField(e *pendingEntry, field string, s *scanner) {
	integer := func() int64 {
		value, _ := t.fieldValue(0, s)
		return value.Number
	}
	switch field {
	case "scope":
		e.scope = t.follow(s.pos)
	case "size":
		e.size = integer()
	case "offset":
		e.offset = integer()
	case "arg":
		e.argument = integer()
	case "isLocal":
		e.isLocal = integer() != 0
	case "isDefinition":
		if integer() == 0 {
			e.add(ir.DebugAttr{Name: dwarf.AttrDeclaration})
		}
	case "exportSymbols":
		if integer() != 0 {
			e.add(ir.DebugAttr{Name: dwarf.AttrExportSymbols})
		}
	case "file":
		if e.Tag != dwarf.TagLexDwarfBlock {
			e.add(number(dwarf.AttrDeclFile, int64(t.files[t.follow(s.pos)])+1))
		}
	case "encoding":
		e.add(number(dwarf.AttrEncoding, int64(max(slices.Index(encodings, strings.TrimPrefix(s.word(), "DW_ATE_")), 0))))
	case "flags", "spFlags":
		for more := true; more; more = s.accept('|') {
			e.flags = append(e.flags, s.word())
		}
	case "extraData":
		if value, ok := t.fieldValue(dwarf.AttrConstValue, s); ok {
			e.extra = value
		}
	case "virtualIndex":
		code := binary.AppendUvarint([]byte{ir.DebugConstU}, uint64(integer()))
		e.add(ir.DebugAttr{Name: dwarf.AttrVtableElemLoc, Form: ir.FormCode, Text: string(code)})
	case "discriminator":
		if member := t.entries[t.follow(s.pos)]; member != nil && e.Tag == dwarf.TagVariantPart {
			e.add(ir.DebugAttr{Name: dwarf.AttrDiscr, Form: ir.FormEntry, Entry: member})
			adopt(e.DebugEntry, member)
		}
	case "elements", "templateParams":
		for _, item := range t.tuple(t.follow(s.pos)) {
			adopt(e.DebugEntry, t.entries[item.node])
		}
	case "types":
		t.readSignature(e, e.node)
	default:
		t.readPlainField(e, field, s)
	}
}

func (t *topLevel) readPlainField(e *pendingEntry, field string, s *scanner) {
	switch {
	case textFields[field] != 0:
		e.add(ir.DebugAttr{Name: textFields[field], Form: ir.FormText, Text: s.string()})
	case field == "type" && e.Tag == dwarf.TagSubprogram:
		e.signature = t.follow(s.pos)
	case plainFields[field] == 0, e.Tag == dwarf.TagLexDwarfBlock:
	default:
		value, ok := t.fieldValue(plainFields[field], s)
		unknownLength := field == "count" && value.Number < 0
		valueIsEntry := field == "value" && value.Form == ir.FormEntry
		if ok && !unknownLength && !valueIsEntry {
			e.add(value)
		}
	}
}

// adopt makes an entry a child of another. Those that LLVM shares among many parents have no children themselves.
func adopt(parent, child *ir.DebugEntry) {
	if child == nil || child.Tag == 0 {
		return
	}
	shared := child.Tag == dwarf.TagSubrangeType || child.Tag == dwarf.TagEnumerator ||
		child.Tag == dwarf.TagTemplateTypeParameter || child.Tag == dwarf.TagTemplateValueParameter
	if shared && len(child.Children) == 0 || child.Parent == nil {
		child.Parent, parent.Children = parent, append(parent.Children, child)
	}
}

// readSignature gives a function, or the type of one, its result and its parameters. Those of a definition are its variables.
func (t *topLevel) readSignature(e *pendingEntry, signature int) {
	for field, s := range t.items(signature) {
		if field != "types" {
			continue
		}
		for i, item := range t.tuple(t.follow(s.pos)) {
			typ := ir.DebugAttr{Name: dwarf.AttrType, Form: ir.FormEntry, Entry: t.entries[item.node]}
			switch {
			case i == 0 && typ.Entry != nil:
				e.add(typ)
			case i == 0:
			case typ.Entry == nil:
				adopt(e.DebugEntry, &ir.DebugEntry{Tag: dwarf.TagUnspecifiedParameters})
			case !e.Defined:
				parameter := &ir.DebugEntry{Tag: dwarf.TagFormalParameter, Attrs: []ir.DebugAttr{typ}}
				if t.isArtificial(item.node) { // as "this" is
					parameter.Attrs = append(parameter.Attrs, ir.DebugAttr{Name: dwarf.AttrArtificial})
				}
				adopt(e.DebugEntry, parameter)
			}
		}
	}
}

func (t *topLevel) isArtificial(node int) bool {
	for field, s := range t.items(node) {
		if field == "flags" {
			return s.word() == "DIFlagArtificial"
		}
	}
	return false
}

// completeEntry adds the attributes that depend on several fields.
func (t *topLevel) completeEntry(e *pendingEntry) {
	for _, flag := range e.flags {
		if attr, ok := flagWordAttrs[flag]; ok {
			e.add(attr)
		}
	}
	switch {
	case e.kind == "DISubprogram":
		if e.Defined = e.has("DISPFlagDefinition"); !e.Defined {
			e.add(ir.DebugAttr{Name: dwarf.AttrDeclaration})
		}
		if !e.has("DISPFlagLocalToUnit") {
			e.add(ir.DebugAttr{Name: dwarf.AttrExternal})
		}
		t.readSignature(e, e.signature)
	case e.kind == "DILocalVariable":
		if e.Local = true; e.argument > 0 {
			e.Tag = dwarf.TagFormalParameter
		}
	case e.kind == "DIGlobalVariable":
		if !e.isLocal {
			e.add(ir.DebugAttr{Name: dwarf.AttrExternal})
		}
	case e.has("DIFlagStaticMember"):
		e.add(ir.DebugAttr{Name: dwarf.AttrExternal})
		if e.add(ir.DebugAttr{Name: dwarf.AttrDeclaration}); e.extra.Name != 0 && e.extra.Form != ir.FormEntry {
			e.add(e.extra)
		}
	case e.Tag == dwarf.TagMember || e.Tag == dwarf.TagInheritance:
		e.placeMember()
	case e.Tag == dwarf.TagPtrToMemberType:
		if e.extra.Form == ir.FormEntry {
			e.add(ir.DebugAttr{Name: dwarf.AttrContainingType, Form: ir.FormEntry, Entry: e.extra.Entry})
		}
	case e.has("DIFlagFwdDecl"), e.Tag == dwarf.TagArrayType && !e.has("DIFlagVector"), e.Tag == dwarf.TagVariantPart:
	case e.size > 0 || e.kind == "DICompositeType":
		e.add(number(dwarf.AttrByteSize, (e.size+7)/8))
	}
}

func (e *pendingEntry) placeMember() {
	switch {
	case e.has("DIFlagBitField"):
		e.add(number(dwarf.AttrBitSize, e.size))
		e.add(number(dwarf.AttrDataBitOffset, e.offset))
	case e.has("DIFlagVirtual"):
		// A virtual base lies where the table of virtual functions says, so many bytes before that table's start.
		const dup, minus, plus = 0x12, 0x1c, 0x22
		code := append(binary.AppendUvarint([]byte{dup, ir.DebugDeref, ir.DebugConstU}, uint64(e.offset)), minus, ir.DebugDeref, plus)
		e.add(ir.DebugAttr{Name: dwarf.AttrDataMemberLoc, Form: ir.FormCode, Text: string(code)})
	default:
		e.add(number(dwarf.AttrDataMemberLoc, e.offset/8))
	}
}

// placeEntry puts an entry that is no element of another under its scope.
func (t *topLevel) placeEntry(e *pendingEntry, unit *ir.DebugEntry) {
	parent := t.scopeEntry(e.scope)
	switch {
	case e.Parent != nil && e.Parent.Tag == dwarf.TagVariantPart && e.Tag == dwarf.TagMember && !e.has("DIFlagArtificial"):
		// Each member of one of Rust's enumerations stands in a variant, which says for which discriminant.
		variant := &ir.DebugEntry{Tag: dwarf.TagVariant, Parent: e.Parent, Children: []*ir.DebugEntry{e.DebugEntry}}
		if e.extra.Name != 0 && e.extra.Form != ir.FormEntry {
			variant.Attrs = []ir.DebugAttr{{Name: dwarf.AttrDiscrValue, Form: e.extra.Form, Number: e.extra.Number}}
		}
		e.Parent.Children[slices.Index(e.Parent.Children, e.DebugEntry)], e.Parent = variant, variant
	case e.Parent != nil, e.Tag == dwarf.TagSubrangeType, e.Tag == dwarf.TagEnumerator:
	case parent == nil && e.Local:
	case parent == nil, e.Defined && parent.Tag != dwarf.TagNamespace: // the code of a member function stands outside its class
		adopt(unit, e.DebugEntry)
	default:
		adopt(parent, e.DebugEntry)
	}
}

// scopeEntry returns the entry of a scope, or nil for a file. A DILexicalBlockFile only changes the file.
func (p *parser) scopeEntry(node int) *ir.DebugEntry {
	for steps := 0; node != 0 && p.kindOf(node) == "DILexicalBlockFile" && steps < MaxNesting; steps++ {
		node = p.field(node, "scope")
	}
	return p.entries[node]
}

// field returns the node that a field of another names, or 0.
func (p *parser) field(node int, name string) int {
	for field, s := range p.items(node) {
		if field == name {
			return p.follow(s.pos)
		}
	}
	return 0
}

// staticStorage says where each global variable lies. One that the optimiser removed may still have a constant value.
func (t *topLevel) staticStorage() {
	placed := map[int]bool{}
	place := func(node int, sym ir.Sym) {
		variable := t.entries[t.field(node, "var")]
		expr, ok := t.expression(t.field(node, "expr"))
		hasPlaceOrValue := ok && (sym != ir.NoSym || len(expr.Steps) > 0)
		if hasPlaceOrValue && variable != nil && !placed[node] {
			variable.Storage = append(variable.Storage, ir.StaticStorage{Sym: sym, Expr: expr})
		}
		placed[node] = true
	}
	for sym, s := range t.symbols {
		for _, reference := range s.variables {
			place(t.follow(reference), ir.Sym(sym))
		}
	}
	for _, unit := range t.tuple(t.namedNodes["llvm.dbg.cu"]) {
		for _, item := range t.tuple(t.field(unit.node, "globals")) {
			place(item.node, ir.NoSym)
		}
	}
}
