package node

import (
	"testing"

	"go.yaml.in/yaml/v3"
)

func parse(t *testing.T, text string) *Node {
	t.Helper()
	var document Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	return document.Content[0]
}

func TestReaders(t *testing.T) {
	n := parse(t, "a:\n  list:\n  - x\n  - 0x10\n  none: ~\n  0: zero\n")
	for name, c := range map[string]struct {
		path  Path
		found bool
		text  string
		line  int
	}{
		"an item":                 {Path{"a", "list", "0"}, true, "x", 3},
		"a number keeps its form": {Path{"a", "list", "1"}, true, "0x10", 4},
		"a block is at its key":   {Path{"a", "list"}, true, "", 2},
		"null":                    {Path{"a", "none"}, true, "", 5},
		"a key of digits":         {Path{"a", "0"}, true, "zero", 6},
		"a value is not a key":    {Path{"a", "zero"}, false, "", 1},
		"past the end of a list":  {Path{"a", "list", "2"}, false, "", 2},
		"before its start":        {Path{"a", "list", "-1"}, false, "", 2},
		"below a scalar":          {Path{"a", "list", "0", "b"}, false, "", 3},
	} {
		t.Run(name, func(t *testing.T) {
			if found, text, line := Get(n, c.path...) != nil, Text(n, c.path...), Line(n, c.path...); found != c.found || text != c.text || line != c.line {
				t.Errorf("got %v, %q at line %d; want %v, %q at line %d", found, text, line, c.found, c.text, c.line)
			}
		})
	}
}

func TestReadersAcceptNil(t *testing.T) {
	for key := range Fields(nil) {
		t.Errorf("nil has the field %q", key)
	}
	if Get(nil, "a") != nil || Text(nil) != "" || Items(nil) != nil || Line(nil, "a") != 0 || IsString(nil) || !IsNull(nil) {
		t.Error("a reader found something in nil")
	}
}

func TestEqual(t *testing.T) {
	for name, c := range map[string]struct {
		a, b string
		want bool
	}{
		"key order, style and comments": {"{a: x, b: [1]}", "b:\n- 1 # one\na: 'x'", true},
		"spellings":                     {"[0644, 1e3, 1.0, -0, True, ~]", "[420, 1000, 1, 0, true, null]", true},
		"a date is text":                {"2001-02-03", "'2001-02-03'", true},
		"a number is not text":          {"1", "'1'", false},
		"null is not text":              {"null", "'null'", false},
		"null is not absent":            {"{a: null}", "{b: null}", false},
		"list order":                    {"[a, b]", "[b, a]", false},
		"another field":                 {"{a: 1}", "{a: 1, b: 2}", false},
		"empty collections":             {"{}", "[]", false},
		"the last of many digits":       {"-123456789012345678901234567890", "-123456789012345678901234567891", false},
	} {
		t.Run(name, func(t *testing.T) {
			if a, b := parse(t, c.a), parse(t, c.b); Equal(a, b) != c.want || Equal(b, a) != c.want {
				t.Errorf("Equal(%s, %s) is not %v both ways", c.a, c.b, c.want)
			}
		})
	}
}

func TestJSONRoundTrip(t *testing.T) {
	for _, text := range []string{
		`{"b":1,"a":[true,null,{},[]]}`, `["no","1","é\n\"\\\u0000"]`, `[0.5,-1,9007199254740993]`,
		`[123456789012345678901234567890,-123456789012345678901234567890]`,
	} {
		if n, err := FromJSON([]byte(text)); err != nil || string(JSON(n)) != text {
			t.Errorf("%s became %s, %v", text, JSON(n), err)
		}
	}
}

func TestFromJSONRefuses(t *testing.T) {
	for _, text := range []string{"", "{", `{"a":1} 2`, "[1,]", "a: b"} {
		if n, err := FromJSON([]byte(text)); err == nil {
			t.Errorf("%q was read as %s", text, JSON(n))
		}
	}
}

func TestStringMapIsSortedText(t *testing.T) {
	if got := string(JSON(StringMap(map[string]string{"c": "1", "a": "true", "b": ""}))); got != `{"a":"true","b":"","c":"1"}` {
		t.Errorf("got %s", got)
	}
}

func TestPathString(t *testing.T) {
	for want, path := range map[string]Path{
		"": nil, "spec.containers[0].env": {"spec", "containers", "0", "env"}, `labels["a.b/c"]`: {"labels", "a.b/c"}, `[""]["\n"]`: {"", "\n"},
	} {
		if got := path.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPathChildrenShareNoMemory(t *testing.T) {
	parent := append(make(Path, 0, 8), "a")
	if first, second := parent.Child("b"), parent.Index(1); first.String() != "a.b" || second.String() != "a[1]" {
		t.Errorf("got %s and %s", first, second)
	}
}
