package outdir

import (
	"reflect"
	"testing"
	"testing/fstest"
)

func TestWritten(t *testing.T) {
	for name, c := range map[string]struct {
		index   string
		want    []string
		problem string
	}{
		"sorted and unique":  {index: "precast-files v1\nb/c d\na\na\n", want: []string{"a", "b/c d"}},
		"BOM and CRLF":       {index: "\ufeffprecast-files v1\r\na\r\n\r\nb", want: []string{"a", "b"}},
		"no files":           {index: "precast-files v1\n", want: []string{}},
		"a later version":    {index: "precast-files v2\na\n", problem: "upgrade precast"},
		"empty":              {index: "", problem: "out/.precast-files:1: "},
		"a parent":           {index: "precast-files v1\na\nb/../../c\n", problem: `out/.precast-files:3: "b/../../c" is not`},
		"an absolute path":   {index: "precast-files v1\n/a\n", problem: "not a plain path"},
		"a Windows parent":   {index: "precast-files v1\n..\\a\n", problem: "not a plain path"},
		"a Windows drive":    {index: "precast-files v1\nC:a\n", problem: "not a plain path"},
		"the folder itself":  {index: "precast-files v1\n.\n", problem: "not a plain path"},
		"one of Git's files": {index: "precast-files v1\n.Git/config\n", problem: "reserved"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Written(fstest.MapFS{"out/" + IndexFile: {Data: []byte(c.index)}}, "out")
			if c.problem != "" {
				expectError(t, err, c.problem)
			} else if err != nil || !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %#v, %v; want %#v", got, err, c.want)
			}
		})
	}
}

func TestWrittenWithoutIndex(t *testing.T) {
	if got, err := Written(fstest.MapFS{"out/a": {}}, "out"); got != nil || err != nil {
		t.Errorf("got %#v, %v; want nil", got, err)
	}
}
