version: "2"
linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  settings:
    errcheck:
      exclude-functions:
        - (*rivet/internal/base/diag.Diagnostic).Notef # it returns its receiver, for chaining
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
