package adapter_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

func goTool(t *testing.T, dir string, args ...string) string {
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

// exportedNames has a line for each thing in the module's public packages that a program can depend on.
func exportedNames(t *testing.T, source string) (names []string) {
	public := []string{"acpbridge/acp", "acpbridge/acp/acptest", "acpbridge/acp/acptest/conform", "acpbridge/adapter", "acpbridge/sandbox"}
	files := strings.Split(goTool(t, source, append([]string{"list", "-export", "-f", "{{.Export}}"}, public...)...), "\n")
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(name string) (io.ReadCloser, error) {
		return os.Open(files[slices.Index(public, name)])
	})
	for _, importPath := range public {
		pkg, err := imports.Import(importPath)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				for _, fact := range factsOf(object) {
					names = append(names, "go "+path.Base(importPath)+"."+name+fact)
				}
			}
		}
	}
	return names
}

func factsOf(object types.Object) (facts []string) {
	switch object := object.(type) {
	case *types.Const:
		return []string{" const " + spell(object.Type()) + " = " + object.Val().ExactString()}
	case *types.Var:
		return []string{" var " + spell(object.Type())}
	case *types.Func:
		return []string{" " + spell(object.Type())}
	}
	typ := object.Type()
	if types.Comparable(typ) {
		facts = append(facts, " is comparable")
	}
	for receiver, of := range map[string]types.Type{".": typ, "*.": types.NewPointer(typ)} {
		for method := range types.NewMethodSet(of).Methods() {
			if m := method.Obj(); m.Exported() {
				facts = append(facts, receiver+m.Name()+" "+spell(m.Type()))
			}
		}
	}
	switch under := typ.Underlying().(type) {
	case *types.Struct:
		for field := range under.Fields() {
			if field.Exported() {
				facts = append(facts, "."+field.Name()+" field "+spell(field.Type()))
			}
		}
		return append(facts, " type struct")
	case *types.Interface: // One more method would break those who implement it.
		return append(facts, fmt.Sprintf(" type interface of %d methods", under.NumMethods()))
	default:
		return append(facts, " type "+spell(under))
	}
}

// spell writes a type without the names of a function's parameters, on which no caller depends.
func spell(typ types.Type) string {
	if f, ok := typ.(*types.Signature); ok {
		unnamed := func(list *types.Tuple) *types.Tuple {
			var vars []*types.Var
			for v := range list.Variables() {
				vars = append(vars, types.NewParam(token.NoPos, nil, "", v.Type()))
			}
			return types.NewTuple(vars...)
		}
		typ = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	return types.TypeString(typ, (*types.Package).Name)
}
