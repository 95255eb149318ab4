package driver

import (
	"errors"

	"rivet/internal/ir"
	"rivet/internal/shader"
)

// Compile sends a module through the back end, and returns an object, or assembly if the job stops there.
func (j *Job) Compile(m *ir.Module, t *Target) ([]byte, error) {
	for _, pass := range j.Passes {
		if err := pass.Run(m); err != nil {
			return nil, err
		}
	}
	if err := shader.LowerSampling(m, t.Set); err != nil {
		return nil, err
	}
	return nil, errors.New("there is no back end yet")
}
