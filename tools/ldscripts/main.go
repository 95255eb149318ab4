// Ldscripts compares Rivet's linker with GNU ld on random linker scripts and objects. The two must refuse
// the same links, and otherwise agree on every section's addresses, every symbol and every loaded byte.
// A case on which they differ is cut down to the lines that matter, and printed.
//
//	go run ./tools/ldscripts -seeds 1-2000
//	go run ./tools/ldscripts -seeds 17 -keep /tmp/case
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
)

const gnuLinker = "riscv64-unknown-elf-ld"

type campaign struct {
	first, last int
	dir         string
	shown       int // how many differing cases to cut down and print
}

func main() {
	c := campaign{first: 1, last: 100}
	flag.Func("seeds", "a seed, or FIRST-LAST (default 1-100)", func(text string) (err error) {
		first, last, _ := strings.Cut(text, "-")
		if c.first, err = strconv.Atoi(first); err == nil {
			c.last, err = strconv.Atoi(cmp.Or(last, first))
		}
		return err
	})
	flag.StringVar(&c.dir, "keep", "", "a directory in which to leave the files of the last case")
	flag.IntVar(&c.shown, "show", 3, "how many differing cases to cut down and print")
	flag.Parse()
	if err := c.run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "ldscripts:", err)
		os.Exit(1)
	}
}

func (c *campaign) run(out io.Writer) (err error) {
	if c.dir == "" {
		if c.dir, err = os.MkdirTemp("", "rivet-ldscripts"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(c.dir) }()
	} else if err := os.MkdirAll(c.dir, 0o777); err != nil {
		return err
	}
	var counts [verdicts]int
	for seed := c.first; seed <= c.last; seed++ {
		t := generate(seed)
		result, err := t.compare(c.dir)
		if err != nil {
			return err
		}
		if counts[result.verdict]++; result.verdict != differ {
			continue
		}
		if counts[differ] > c.shown {
			_, _ = fmt.Fprintf(out, "seed %d: the %s differ\n", seed, result.respect)
			continue
		}
		if result, err = t.reduce(c.dir, result); err != nil {
			return err
		}
		_, _ = fmt.Fprintf(out, "seed %d: %s\n%s\n", seed, result.detail, t)
	}
	_, _ = fmt.Fprintf(out, "%d link alike, %d are refused by both, %d are broken by GNU ld, %d differ\n",
		counts[agree], counts[bothRefuse], counts[gnuIsBroken], counts[differ])
	if counts[differ] > 0 || counts[agree] == 0 {
		return errors.New("not every link agrees; -seeds N -keep DIR keeps the files of one")
	}
	return nil
}

// reduce removes lines of the script, flags and sections for as long as the linkers differ in the same respect.
func (t *trial) reduce(dir string, last outcome) (_ outcome, err error) {
	stillDiffers := func() bool {
		result, failure := t.compare(dir)
		if err = cmp.Or(err, failure); err != nil || result.verdict != differ || result.respect != last.respect {
			return false
		}
		last = result
		return true
	}
	for shrunk := true; shrunk; {
		shrunk = dropEach(&t.script, blockLength, stillDiffers)
		shrunk = dropEach(&t.flags, func([]string) int { return 1 }, stillDiffers) || shrunk
		shrunk = dropEach(&t.sections, func([]inputSection) int { return 1 }, stillDiffers) || shrunk
	}
	stillDiffers() // so that the files are those of the result
	return last, err
}

// dropEach tries the list without each of its items, and reports whether it could do without any.
// length says how many elements the item at the start of a slice takes.
func dropEach[T any](list *[]T, length func([]T) int, acceptable func() bool) (dropped bool) {
	for i := 0; i < len(*list); {
		whole := *list
		if n := length(whole[i:]); n > 0 {
			if *list = slices.Concat(whole[:i], whole[i+n:]); acceptable() {
				dropped = true
				continue
			}
		}
		*list, i = whole, i+1
	}
	return dropped
}

// blockLength returns how many lines the command at the start of lines takes, or 0 if they start with the end of one.
func blockLength(lines []string) int {
	depth := 0
	for i, line := range lines {
		switch depth += strings.Count(line, "{") - strings.Count(line, "}"); {
		case depth < 0 || line == "SECTIONS {" || line == "MEMORY {" || strings.Contains(line, "ORIGIN ="):
			return 0
		case depth == 0:
			return i + 1
		}
	}
	return 0
}
