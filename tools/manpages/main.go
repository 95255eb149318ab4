// Manpages writes a manual page for each of Rivet's commands, and completions for the shells, in the
// layout of /usr/share.
//
//	go run ./tools/manpages DIR
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"rivet/internal/tool/cli"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run ./tools/manpages DIR")
		os.Exit(2)
	}
	if err := write(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "manpages:", err)
		os.Exit(1)
	}
}

func write(share string) error {
	root := cli.NewRootCommand()
	root.DisableAutoGenTag = true
	man, bash := filepath.Join(share, "man", "man1"), filepath.Join(share, "bash-completion", "completions")
	zsh, fish := filepath.Join(share, "zsh", "vendor-completions"), filepath.Join(share, "fish", "vendor_completions.d")
	for _, dir := range []string{man, bash, zsh, fish} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	return errors.Join(
		doc.GenManTree(root, &doc.GenManHeader{Source: "Rivet", Manual: "Rivet"}, man),
		root.GenBashCompletionFileV2(filepath.Join(bash, "rivet"), true),
		root.GenZshCompletionFile(filepath.Join(zsh, "_rivet")),
		root.GenFishCompletionFile(filepath.Join(fish, "rivet.fish"), true),
	)
}
