package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"rivet/internal/testing/harness"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"my-rivet": main}) }

func TestExample(t *testing.T) {
	cases := harness.Path(t, "testdata/cases")
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("CASES", cases)
		env.Setenv("EXAMPLE", harness.Path(t, "examples/pass"))
		return nil
	}})
}
