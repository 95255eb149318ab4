package driver

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rivet/internal/base/fileio"
)

// The cache holds what clang made of a source. An entry is found by the command line and the source's
// content, and is valid while every file that the source includes is as it was, and no file has
// appeared that would be included instead. So a hit does not run even the preprocessor.

// cacheEntry is the first line of an entry's file. clang's output follows it.
type cacheEntry struct {
	Included  []fileDigest
	Generated []fileDigest // Rivet's own headers, by name
	Absent    []string
	Messages  []byte
	Size      int
}

type fileDigest struct{ Path, Digest string }

const (
	cacheFormat = "1"
	// Entries are spread over 16 directories, and each keeps its most recently used up to this size.
	cacheShardBytes = 64 << 20
)

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// cachePath returns the file of the entry that these facts select, or "" if there is no cache.
func cachePath(facts ...string) string {
	dir := os.Getenv("RIVET_CACHE")
	if dir == "" {
		if base, err := os.UserCacheDir(); err == nil {
			dir = filepath.Join(base, "rivet")
		}
	}
	if dir == "" || dir == "off" {
		return ""
	}
	key := digest([]byte(cacheFormat + strings.Join(facts, "\x00")))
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
	if json.Unmarshal(first, &entry) != nil || len(text) != entry.Size || slices.ContainsFunc(entry.Absent, fileio.IsRegular) {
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
func storeCached(path string, result *frontEndResult, source []byte, includeDirs []string, started time.Time) {
	entry := cacheEntry{Generated: result.generated, Messages: result.messages, Size: len(result.text)}
	if usesClock(source) {
		return
	}
	names := probedHeaders(source)
	searched := slices.Clone(includeDirs)
	for _, file := range result.included {
		content, err := os.ReadFile(file)
		info, statErr := os.Stat(file)
		// A file that changed while clang ran may not be what clang read.
		if err != nil || statErr != nil || !info.Mode().IsRegular() || info.ModTime().After(started) && info.ModTime().Before(time.Now()) ||
			usesClock(content) {
			return
		}
		entry.Included = append(entry.Included, fileDigest{file, digest(content)})
		names = append(names, probedHeaders(content)...)
		// It may have been included as "b.h" or as "a/b.h", or relative to a search directory.
		names = append(names, filepath.Base(file), filepath.Join(filepath.Base(filepath.Dir(file)), filepath.Base(file)))
		for _, dir := range includeDirs {
			if name, err := filepath.Rel(dir, file); err == nil && filepath.IsLocal(name) {
				names = append(names, name)
			}
		}
		if dir := filepath.Dir(file); !strings.HasPrefix(dir, "/usr/") {
			searched = append(searched, dir)
		}
	}
	for _, file := range result.generated {
		names = append(names, file.Path)
	}
	slices.Sort(names)
	slices.Sort(searched)
	names = slices.Compact(names)
	for _, dir := range slices.Compact(searched) {
		for _, name := range names {
			if candidate := filepath.Join(dir, name); !fileio.IsRegular(candidate) {
				entry.Absent = append(entry.Absent, candidate)
			}
		}
	}
	first, err := json.Marshal(entry)
	if err == nil && os.MkdirAll(filepath.Dir(path), 0o777) == nil && fileio.Write(path, slices.Concat(first, []byte("\n"), result.text)) == nil {
		trimCache(filepath.Dir(path))
	}
}

// usesClock reports whether a file may have put the date or the time into the output.
func usesClock(file []byte) bool {
	return bytes.Contains(file, []byte("__DATE__")) || bytes.Contains(file, []byte("__TIME__")) || bytes.Contains(file, []byte("__TIMESTAMP__"))
}

// probedHeaders returns the names that a file asks about with __has_include.
func probedHeaders(text []byte) (names []string) {
	for {
		_, after, found := bytes.Cut(text, []byte("__has_include"))
		if !found {
			return names
		}
		text = after
		if start := bytes.IndexAny(after, "<\"\n"); start >= 0 && after[start] != '\n' {
			if length := bytes.IndexAny(after[start+1:], ">\"\n"); length > 0 {
				names = append(names, string(after[start+1:][:length]))
			}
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
