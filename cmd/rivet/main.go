// Rivet is a RISC-V toolchain for people who design instructions. Run "rivet help" for its commands.
package main

import (
	"os"

	"rivet/internal/tool/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
