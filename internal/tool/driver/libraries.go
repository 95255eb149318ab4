package driver

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

const (
	picolibcPackages = "picolibc-riscv64-unknown-elf and gcc-riscv64-unknown-elf"
	glibcPackages    = "libc6-dev-riscv64-cross, gcc-riscv64-linux-gnu and libstdc++-12-dev-riscv64-cross"
)

// installed returns where Debian puts something, under the directory that RIVET_SYSROOT names if it is set.
func installed(path string) string {
	return filepath.Join(cmp.Or(os.Getenv("RIVET_SYSROOT"), "/"), filepath.FromSlash(path))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func picolibcRoot() string { return installed("usr/lib/picolibc/riscv64-unknown-elf") }
func glibcDir() string     { return installed("usr/riscv64-linux-gnu/lib") }

// gccDir returns the directory of the newest version of a cross compiler, or "".
func gccDir(root string) (newest string) {
	versions, _ := os.ReadDir(installed(root))
	for _, version := range versions {
		if dir := filepath.Join(installed(root), version.Name()); exists(filepath.Join(dir, "libgcc.a")) {
			newest = dir
		}
	}
	return newest
}

// libraryDirs are the directories of the C library and of libgcc for one target. Either may be "".
type libraryDirs struct{ libc, gcc string }

func (j *Job) libraryDirs(t *Target) (dirs libraryDirs) {
	if j.Libc == Glibc {
		if dirs.gcc = gccDir("usr/lib/gcc-cross/riscv64-linux-gnu"); exists(filepath.Join(glibcDir(), "libc.a")) {
			dirs.libc = glibcDir()
		}
		return dirs
	}
	dirs.libc = multilib(filepath.Join(picolibcRoot(), "lib", "release"), "libc.a", t)
	if root := gccDir("usr/lib/gcc/riscv64-unknown-elf"); root != "" {
		dirs.gcc = multilib(root, "libgcc.a", t)
	}
	return dirs
}

// multilib returns the directory under root whose build of a library uses the most of the target's
// extensions and no others, or "". Builds lie in directories such as rv32imac/ilp32, and the one for
// rv64imafdc/lp64d in root itself.
func multilib(root, library string, t *Target) (best string) {
	most := -1
	consider := func(arch, dir string) {
		if score := fitness(arch, t); score > most && exists(filepath.Join(dir, library)) {
			best, most = dir, score
		}
	}
	if t.ABI == "lp64d" {
		consider("rv64imafdc", root)
	}
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		consider(entry.Name(), filepath.Join(root, entry.Name(), t.ABI))
	}
	return best
}

// fitness is negative if the target cannot run code for arch, and otherwise grows with the speed of that code.
func fitness(arch string, t *Target) int {
	letters, ok := strings.CutPrefix(arch, map[int]string{32: "rv32", 64: "rv64"}[t.Set.XLEN])
	if !ok || letters == "" {
		return -1
	}
	score := 0
	for _, letter := range letters[1:] {
		if !t.Set.Has(string(letter)) && (letter != 'c' || !t.Set.Has("zca") || strings.Contains(letters, "f")) {
			return -1
		}
		score += 1 << (1 + strings.IndexRune("acfdm", letter))
	}
	return score
}
