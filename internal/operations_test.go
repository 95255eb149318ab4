package internal

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestOperationsHaveNoOrder refuses code that compares or adds to a constant of ir.Op, which would break in silence when
// an operation is added. The table in ir/properties.go is there to be asked instead.
func TestOperationsHaveNoOrder(t *testing.T) {
	ordering := []token.Token{token.LSS, token.LEQ, token.GTR, token.GEQ, token.ADD, token.SUB}
	name, files, seen := regexp.MustCompile(`^Op[A-Z]`), token.NewFileSet(), 0
	isOperation := func(e ast.Expr) bool {
		selector, ok := e.(*ast.SelectorExpr)
		if !ok {
			return false
		}
		from, ok := selector.X.(*ast.Ident)
		return ok && from.Name == "ir" && name.MatchString(selector.Sel.Name)
	}
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			e, ok := node.(*ast.BinaryExpr)
			if !ok || !isOperation(e.X) && !isOperation(e.Y) {
				continue
			}
			if seen++; slices.Contains(ordering, e.Op) {
				t.Errorf("%s depends on the order of operations", files.Position(e.Pos()))
			}
		}
		return nil
	})
	if err != nil || seen == 0 {
		t.Fatalf("%d uses of operations were seen: %v", seen, err)
	}
}
