package scaffold

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/review/golden"
)

const setSourceVariables = "Set the Actions variables PRECAST_REPOSITORY (OWNER/NAME) and PRECAST_REF (a commit or tag) to precast's source."

// CI plans a GitHub Actions workflow for the repository whose top is dir.
// inputs is the fleet's folder from there, or "" to look for it.
func CI(dir, inputs string) (*Plan, error) {
	top, below, err := placeInRepository(dir)
	if err != nil {
		return nil, err
	}
	if below != "." {
		return nil, fmt.Errorf("GitHub reads workflows only at the top of a repository; run: precast init ci %s --inputs %s",
			argument(top), argument(path.Join(below, inputs)))
	}
	p, cases := &Plan{Dir: dir}, findCases(dir)
	if inputs == "" {
		inputs, err = p.findInputs(cases)
	} else if !filepath.IsLocal(inputs) || !exists(p.path(inputs)) {
		err = fmt.Errorf("--inputs %s is not in %s; give a path from the top of the repository", inputs, dir)
	}
	if err != nil {
		return nil, err
	}
	v := values{Path: notAnOption(path.Clean(filepath.ToSlash(inputs))), Cases: notAnOption(cmp.Or(commonFolder(cases), asideFolder+"/cases"))}
	if strings.Contains(v.Path+" "+v.Cases, "${{") {
		return nil, fmt.Errorf("GitHub would read the ${{ in %s or %s as an expression; rename the folder", v.Path, v.Cases)
	}
	p.addWorkflow(v, len(cases) > 0)
	return p, nil
}

func (p *Plan) addWorkflow(v values, hasCases bool) {
	p.add(".github/workflows/precast.yaml", "workflow", v)
	p.step("Check that the fleet's inputs are in %s, which the workflow has as INPUTS.", v.Path)
	p.step(setSourceVariables)
	if !hasCases {
		p.step("The workflow warns until there is a golden case. Put inputs in %s and run: precast test %s --update",
			p.path(v.Cases+"/NAME/input"), argument(p.path(v.Cases)))
	}
	if exists(p.path("Kptfile")) {
		p.step("Make sure that %s lists /.github and the golden cases, or kpt will read them.", p.path(".krmignore"))
	}
	p.step("Open a pull request. Its job summary shows what the change does to the fleet.")
}

// findCases returns the golden cases below dir, as slash paths from there.
func findCases(dir string) []string {
	var cases []string
	for _, folder := range []string{dir, filepath.Join(dir, asideFolder)} {
		found, _ := golden.Find([]string{folder}) // It fails where there is none.
		for _, c := range found {
			if relative, err := filepath.Rel(dir, string(c)); err == nil && exists(filepath.Join(string(c), "expected")) {
				cases = append(cases, filepath.ToSlash(relative))
			}
		}
		if len(cases) > 0 {
			break
		}
	}
	return cases
}

// findInputs returns the folder that holds the repository's fleet, and starts one if there is none.
func (p *Plan) findInputs(cases []string) (string, error) {
	objects, _, err := readFolder(p.Dir) // A repository may hold any other YAML.
	if err != nil {
		return "", err
	}
	objects = slices.DeleteFunc(objects, func(o *object.Object) bool {
		return registry.KindOf(o.ID) == nil || slices.ContainsFunc(cases, func(c string) bool { return isBelow(o.File, c) })
	})
	if _, err := onlyConfig(objects); err != nil {
		return "", fmt.Errorf("%w with --inputs", err)
	}
	if len(objects) == 0 {
		p.add("fleet/"+clustersFile, "clusters", values{})
		p.step("Replace the example in %s with your clusters.", p.path("fleet/"+clustersFile))
		p.addConfig("fleet/"+configFile, values{})
		return "fleet", nil
	}
	var files []string
	for _, o := range objects {
		files = append(files, o.File)
	}
	return commonFolder(files), nil
}

// commonFolder returns the deepest folder that holds all of the paths, or "" if there are none.
func commonFolder(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	folder := path.Dir(paths[0])
	for _, name := range paths {
		for !isBelow(name, folder) {
			folder = path.Dir(folder)
		}
	}
	return folder
}

func isBelow(name, folder string) bool { return folder == "." || strings.HasPrefix(name, folder+"/") }
