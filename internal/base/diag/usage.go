package diag

import "fmt"

// UsageError is a mistake on the command line, as opposed to one in an input. It gives exit status 2.
type UsageError string

func (e UsageError) Error() string { return printable(string(e)) }

// Usagef returns a UsageError.
func Usagef(format string, args ...any) error { return UsageError(fmt.Sprintf(format, args...)) }
