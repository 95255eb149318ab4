// Package isa embeds the standard and bundled descriptions. Extension NAME is in NAME.isa, or in
// features.isa if it has no instructions. Files in sub-directories are there to be included.
package isa

import "embed"

// Files holds the descriptions.
//
//go:embed *.isa */*.isa
var Files embed.FS
