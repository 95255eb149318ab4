// Package cores embeds the bundled descriptions of cores. Core NAME is in NAME.core.
package cores

import "embed"

// Files holds the descriptions.
//
//go:embed *.core
var Files embed.FS
