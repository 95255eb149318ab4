package driver

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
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

// libcPlaces says where each C library may lie under a system root, and by which header it is known. picolibc
// comes first, because it has newlib's header too.
var libcPlaces = [...]struct {
	libc   Libc
	header string
	roots  []string
}{
	{Picolibc, "picolibc.h", []string{"usr/lib/picolibc/riscv64-unknown-elf"}},
	{Newlib, "newlib.h", []string{"usr/lib/riscv64-unknown-elf", "usr/riscv64-unknown-elf", "riscv64-unknown-elf", "riscv32-unknown-elf"}},
	{Glibc, "gnu/libc-version.h", []string{"usr/riscv64-linux-gnu"}},
}

// findLibc returns the directory that holds a C library's include and lib, under a system root, or "".
func findLibc(libc Libc, sysroot string) string {
	for _, dir := range [...]string{".", "usr"} {
		if root := filepath.Join(sysroot, dir); sysroot != "" && libcAt(root) == libc {
			return root
		}
	}
	for _, place := range libcPlaces {
		for _, dir := range place.roots {
			root := installed(dir)
			if sysroot != "" {
				root = filepath.Join(sysroot, dir)
			}
			if place.libc == libc && libcAt(root) == libc {
				return root
			}
		}
	}
	return ""
}

func libcAt(root string) Libc {
	for _, place := range libcPlaces {
		if exists(filepath.Join(root, "include", place.header)) {
			return place.libc
		}
	}
	return ""
}

// chooseLibc lets --specs and --sysroot pick the C library, unless it was named.
func (j *Job) chooseLibc() {
	switch {
	case j.libcChosen || j.picolibcSpecs:
	case j.nano || j.nosys:
		if cmp.Or(findLibc(Newlib, j.Sysroot), findLibc(Newlib, "")) != "" {
			j.Libc = Newlib
		}
	case j.Sysroot != "":
		for _, place := range slices.Backward(libcPlaces[:]) {
			if findLibc(place.libc, j.Sysroot) != "" {
				j.Libc = place.libc
			}
		}
	}
}

// libcRoot returns the directory of the job's C library: the one under --sysroot if there is one, else the installed
// one, else where that would be.
func (j *Job) libcRoot() string {
	if root := findLibc(j.Libc, j.Sysroot); root != "" {
		return root
	}
	for _, place := range libcPlaces {
		if place.libc == j.Libc {
			return cmp.Or(findLibc(j.Libc, ""), installed(place.roots[0]))
		}
	}
	return ""
}

// sysrootDirs returns those of DIR/usr/NAME and DIR/NAME that --sysroot=DIR has.
func (j *Job) sysrootDirs(name string) (dirs []string) {
	for _, dir := range [...]string{filepath.Join(j.Sysroot, "usr", name), filepath.Join(j.Sysroot, name)} {
		if j.Sysroot != "" && exists(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// libraryHeaders returns the flags by which clang finds the C library's headers.
func (j *Job) libraryHeaders() (args []string) {
	if j.Libc == Glibc && j.Sysroot == "" {
		return nil // clang finds Debian's itself, and libstdc++ with them
	}
	headers := filepath.Join(j.libcRoot(), "include")
	dirs := append(j.sysrootDirs("include"), headers)
	if j.Libc == Newlib && j.nano {
		dirs = slices.Insert(dirs, 0, filepath.Join(headers, "newlib-nano"), filepath.Join(headers, "nano"))
	}
	if j.Sysroot != "" {
		args = append(args, "--sysroot="+j.Sysroot) // for -I=DIR
	}
	if j.Libc != Glibc {
		args = append(args, "-nostdlibinc")
	}
	for _, dir := range dirs {
		args = append(args, map[bool]string{false: "-isystem", true: "-idirafter"}[j.Libc == Glibc], dir)
	}
	return args
}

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
	lib := filepath.Join(j.libcRoot(), "lib")
	if j.Libc == Glibc {
		if dirs.gcc = gccDir("usr/lib/gcc-cross/riscv64-linux-gnu"); exists(filepath.Join(lib, "libc.a")) {
			dirs.libc = lib
		}
		return dirs
	}
	// Debian builds picolibc a second time, for speed.
	if dirs.libc = cmp.Or(multilib(filepath.Join(lib, "release"), "libc.a", t), multilib(lib, "libc.a", t)); dirs.libc == "" {
		dirs.libc = soleBuild(lib, t)
	}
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

// soleBuild returns dir if it holds a C library for the target's ABI, as in a toolchain that was built for one core.
func soleBuild(dir string, t *Target) string {
	library := Unit{Input: Input{Path: filepath.Join(dir, "libc.a")}}
	if p := library.preference(); p.abi == t.ABI && p.xlen == t.Set.XLEN && !exists(filepath.Join(dir, "release")) {
		return dir
	}
	return ""
}

// fitness is negative if the target cannot run code for arch, and otherwise grows with the speed of that code.
func fitness(arch string, t *Target) int {
	arch, named, _ := strings.Cut(arch, "_")
	if slices.ContainsFunc(strings.Split(named, "_"), func(name string) bool { return name != "" && !t.Set.Has(name) }) {
		return -1
	}
	letters, ok := strings.CutPrefix(arch, map[int]string{32: "rv32", 64: "rv64"}[t.Set.XLEN])
	if !ok || letters == "" {
		return -1
	}
	score := 0
	for _, letter := range letters[1:] {
		// In a library without float instructions, C is no more than Zca.
		zcaServes := letter == 'c' && t.Set.Has("zca") && !strings.Contains(letters, "f")
		if !t.Set.Has(string(letter)) && !zcaServes {
			return -1
		}
		score += 1 << (1 + strings.IndexRune("acfdm", letter))
	}
	return score
}
