// Package emit turns final machine IR for RISC-V, and the module around it, into an object file or
// into assembly text.
package emit
