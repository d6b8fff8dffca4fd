package scaffold

import (
	"fmt"
	"slices"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// Imported plans the folder of `precast import -o`, whose files are ready.
func Imported(dir string, files []File) (*Plan, error) {
	p := &Plan{Dir: dir, Files: files}
	if err := p.checkNoRepeats(); err != nil {
		return nil, err
	}
	p.step("Commit the folder. To see the agents that it describes: precast explain %s", argument(dir))
	p.step("Add a Patch or a setting, and review what it changes: precast diff --git HEAD %s", argument(dir))
	p.step("Apply it: precast-shim run --once --config %s", argument(dir))
	p.step("After an upgrade, or when the clusters change, import into an empty folder and copy over what is new.")
	return p, nil
}

// checkNoRepeats fails if the folder already has a RenderConfig or one of the planned objects, since it would not render with both.
func (p *Plan) checkNoRepeats() error {
	existing, findings, err := readFolder(p.Dir)
	if err != nil || len(existing) == 0 {
		return err
	}
	if err := checkReadable(p.Dir, findings); err != nil {
		return err
	}
	var planned []*object.Object
	for _, file := range p.Files {
		objects, err := input.Documents(file.Path, file.Content)
		if err != nil {
			return err
		}
		planned = append(planned, objects...)
	}
	ids := object.IDs(planned)
	if i := slices.IndexFunc(existing, func(o *object.Object) bool { return ids[o.ID] || o.Is(schemas.Group, schemas.KindRenderConfig) }); i >= 0 {
		return fmt.Errorf("nothing was written: %s already holds %s; use an empty folder and copy what you need", p.path(existing[i].File), existing[i].ID)
	}
	return nil
}
