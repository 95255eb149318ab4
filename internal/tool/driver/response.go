package driver

import (
	"strings"

	"rivet/internal/base/diag"
	"rivet/internal/base/fileio"
)

// maxResponseFiles limits how many response files one command line may read.
const maxResponseFiles = 1000

// ExpandResponseFiles replaces each @FILE by the arguments in the file, which may name others.
func ExpandResponseFiles(args []string) ([]string, error) {
	var expanded []string
	files := 0
	var expand func(args []string) error
	expand = func(args []string) error {
		for _, arg := range args {
			path, isFile := strings.CutPrefix(arg, "@")
			if !isFile || path == "" {
				expanded = append(expanded, arg)
				continue
			}
			if files++; files > maxResponseFiles {
				return diag.Errorf(diag.Pos{File: path}, "more than %d response files are read; does one name itself?", maxResponseFiles)
			}
			source, err := fileio.ReadText(path)
			if err != nil {
				return err
			}
			inner, err := splitArguments(source)
			if err == nil {
				err = expand(inner)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	err := expand(args)
	return expanded, err
}

// splitArguments splits at white space, as gcc does: quotes group, and a backslash takes the next byte as it is.
func splitArguments(source *diag.Source) ([]string, error) {
	var args []string
	var word []byte
	started, quote, quoteAt := false, byte(0), 0
	for i, text := 0, source.Text; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			word, started = append(word, text[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, quoteAt, started = c, i, true
		case quote != 0 || strings.IndexByte(" \t\r\n\f\v", c) < 0:
			word, started = append(word, c), true
		case started:
			args, word, started = append(args, string(word)), word[:0], false
		}
	}
	if quote != 0 {
		return nil, source.Errorf(quoteAt, "this quotation never ends")
	}
	if started {
		args = append(args, string(word))
	}
	return args, nil
}
