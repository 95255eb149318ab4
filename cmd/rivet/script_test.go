package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"rivet/internal/testing/harness"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"rivet": main}) }

// TestScripts runs testdata/script/*.txtar. Beyond testscript's own commands, a script has:
//
//	rivet ARG...            the command under test
//	need TOOL...            skip (or fail in CI) unless the commands or absolute paths exist
//	status N COMMAND ARG... run a command and require its exit status
//	confirmed A.json B.json  require that compare gave the figures that suggest did
//	$REPO                   the root of the repository; $CASES and $WORKLOADS lie under its testdata
//
// RIVET_UPDATE=1 rewrites the files that cmp finds different.
func TestScripts(t *testing.T) {
	repo, cache := harness.Path(t, "."), t.TempDir()
	testscript.Run(t, testscript.Params{
		Dir:           filepath.Join("testdata", "script"),
		UpdateScripts: harness.Updating(),
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", repo)
			env.Setenv("CASES", filepath.Join(repo, "testdata", "cases"))
			env.Setenv("WORKLOADS", filepath.Join(repo, "testdata", "workloads"))
			env.Setenv("RIVET_CACHE", cache)
			env.Setenv("RIVET_TRACE", "1")
			env.Setenv("RIVET_VERIFY", "1")
			env.Values[testKey{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"need": need, "status": status, "confirmed": confirmed},
	})
}

type testKey struct{}

func need(ts *testscript.TestScript, _ bool, tools []string) {
	harness.Need(ts.Value(testKey{}).(testing.TB), tools...)
}

func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N COMMAND ARG...")
	}
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}
