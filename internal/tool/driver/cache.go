package driver

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rivet/internal/base/fileio"
	"rivet/internal/base/lazy"
)

// The cache holds what clang made of a source, so that a hit does not run even the preprocessor. An entry
// is found by the command line and the source's content. It is valid while every file that clang read is as
// it was, and every search for a file would end as it did. A result that rests on anything else is not stored.

// cacheEntry is the first line of an entry's file. clang's output follows it.
type cacheEntry struct {
	Included  []fileDigest
	Generated []fileDigest // Rivet's own headers, by name
	Searches  searches
	Found     []string // what Searches.found gave
	Messages  []byte
	Size      int
}

type fileDigest struct{ Path, Digest string }

// searches stands for every place where clang may have looked for a file: each name in each directory.
type searches struct{ Dirs, Names []string }

const (
	cacheFormat = "2"
	// Entries are spread over 16 directories, and each keeps its most recently used up to this size.
	cacheShardBytes = 64 << 20
	// With these flags clang may read files that it does not list.
	uncachedFlags = `-Xclang* -Xpreprocessor -Wp,* -mllvm -fprofile-* -fauto-profile* -fplugin* -fpass-plugin* -fmodule* -fbuiltin-module-map
		-fimplicit-module* -frandomize-layout-seed-file* -fmemory-profile-use* --warning-suppression-mappings* -fsave-optimization-record* -ftime-*`
)

// clangVariables are the parts of the environment that change what clang makes.
var clangVariables = [...]string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS"}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// cachePath returns the file of the entry for a run of clang, or "" if that is not to be cached.
func cachePath(clang string, args []string, source []byte) string {
	dir := os.Getenv("RIVET_CACHE")
	if dir == "" {
		if base, err := os.UserCacheDir(); err == nil {
			dir = filepath.Join(base, "rivet")
		}
	}
	if dir == "" || dir == "off" || slices.ContainsFunc(args, func(arg string) bool { return arg != plainDebugRecords && listed(uncachedFlags, arg) }) {
		return ""
	}
	info, err := os.Stat(clang)
	if err != nil {
		return ""
	}
	here, _ := os.Getwd()
	facts := []string{cacheFormat, clang, fmt.Sprint(info.Size(), info.ModTime().UnixNano()), here, digest(source)}
	for _, name := range clangVariables {
		facts = append(facts, os.Getenv(name))
	}
	key := digest([]byte(strings.Join(append(facts, args...), "\x00")))
	return filepath.Join(dir, "ir", key[:1], key)
}

// loadCached returns a valid entry, or nil.
func loadCached(path string, header func(name string) string) *frontEndResult {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	var entry cacheEntry
	first, text, _ := bytes.Cut(data, []byte("\n"))
	if json.Unmarshal(first, &entry) != nil || len(text) != entry.Size || !slices.Equal(entry.Searches.found(), entry.Found) {
		return nil
	}
	result := &frontEndResult{text: text, messages: entry.Messages}
	for _, file := range entry.Included {
		if content, err := os.ReadFile(file.Path); err != nil || digest(content) != file.Digest {
			return nil
		}
		result.included = append(result.included, file.Path)
	}
	for _, file := range entry.Generated {
		if digest([]byte(header(file.Path))) != file.Digest {
			return nil
		}
	}
	now := time.Now()
	_ = os.Chtimes(path, now, now) // only for trimming
	return result
}

// storeCached records a result if it can be trusted later. The cache is only an aid, so a failure to write is no error.
func storeCached(path string, result *frontEndResult, args []string, source []byte, started time.Time) {
	entry := cacheEntry{Generated: result.generated, Messages: result.messages, Size: len(result.text)}
	search := &entry.Searches
	search.Dirs = append([]string{"."}, result.searchDirs...) // -include looks in the working directory
	if !search.addProbes(source) || !search.addProbes([]byte(strings.Join(args, "\n"))) {
		return
	}
	for _, file := range result.included {
		content, err := os.ReadFile(file)
		if err != nil || !fileio.IsRegular(file) || !search.addProbes(content) {
			return
		}
		entry.Included = append(entry.Included, fileDigest{file, digest(content)})
		// A name in quotes is first looked for beside the file that includes it.
		dir, _ := filepath.Split(file)
		search.Dirs = append(search.Dirs, dir)
	}
	search.addNamesOf(result)
	entry.Found = search.found()

	// A file that appeared or changed while clang ran may not be what clang saw.
	for _, file := range slices.Concat(result.included, entry.Found) {
		if info, err := os.Stat(file); err != nil || info.ModTime().After(started) && info.ModTime().Before(time.Now()) {
			return
		}
	}
	first, err := json.Marshal(entry)
	if err == nil && os.MkdirAll(filepath.Dir(path), 0o777) == nil && fileio.Write(path, slices.Concat(first, []byte("\n"), result.text)) == nil {
		trimCache(filepath.Dir(path))
	}
}

// addNamesOf adds every name by which the files of a result may have been asked for. clang spells the path of
// a file as the directory that it was found in, and then that name.
func (s *searches) addNamesOf(result *frontEndResult) {
	for i, dir := range s.Dirs {
		s.Dirs[i] = asPrefix(dir)
	}
	slices.Sort(s.Dirs)
	s.Dirs = slices.Compact(s.Dirs)
	for _, file := range result.included {
		for _, dir := range s.Dirs {
			if name, within := strings.CutPrefix(filepath.ToSlash(file), dir); within && !filepath.IsAbs(name) {
				s.Names = append(s.Names, name)
			}
		}
	}
	for _, file := range result.generated {
		s.Names = append(s.Names, file.Path)
	}
	slices.Sort(s.Names)
	s.Names = slices.Compact(s.Names)
}

// asPrefix spells a directory as clang's list of dependencies does, up to the name of a file. It must not
// clean the path: what ".." means depends on links.
func asPrefix(dir string) string {
	if dir == "" {
		return ""
	}
	dir = strings.TrimRight(filepath.ToSlash(dir), "/") + "/"
	for strings.HasPrefix(dir, "./") {
		dir = strings.TrimLeft(dir[1:], "/")
	}
	return dir
}

// found returns those of the places that hold a file.
func (s *searches) found() (paths []string) {
	for _, dir := range s.Dirs {
		for _, name := range s.Names {
			if !filepath.IsAbs(name) {
				name = dir + name
			}
			if fileio.IsRegular(name) {
				paths = append(paths, name)
			}
		}
	}
	return paths
}

var (
	probeOperator = lazy.Regexp(`^__has_(?:include_next|include|embed)\b\s*(\(\s*(?:"([^"\n]+)"|<([^>\n]+)>)?)?`)
	// The ways to mention such an operator without using it: to test for it, or to stand in for it.
	probeMention = lazy.Regexp(`(?:\bdefined[\s(]*|#\s*(?:ifdef|ifndef|define|undef)\s+|#\s*(?:endif|else)\b.*)$`)
)

// addProbes adds the names that a text asks about with __has_include and its kin. It reports false if what
// the text becomes cannot be foreseen: it may read the clock, or ask about a name that a macro computes.
func (s *searches) addProbes(text []byte) (foreseeable bool) {
	for _, clock := range [...]string{"__DATE__", "__TIME__", "__TIMESTAMP__"} {
		if bytes.Contains(text, []byte(clock)) {
			return false
		}
	}
	for at := 0; ; at++ {
		next := bytes.Index(text[at:], []byte("__has_"))
		if next < 0 {
			return true
		}
		at += next
		probe := probeOperator().FindSubmatch(text[at:])
		if probe == nil {
			continue
		}
		if name := string(probe[2]) + string(probe[3]); name != "" {
			s.Names = append(s.Names, name)
		} else if line := text[bytes.LastIndexByte(text[:at], '\n')+1 : at]; !probeMention().Match(line) {
			return false
		}
	}
}

func trimCache(dir string) {
	entries, _ := os.ReadDir(dir)
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for i, file := range files {
		if total += file.Size(); i > 0 && total > cacheShardBytes {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}
