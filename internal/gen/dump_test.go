//go:build real

package gen_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// dump writes a message, or a value of encoding/json, as testdata/csharp/Dump.cs does. All that is zero is "0".
func dump(value any) string {
	var parts []string
	switch v := value.(type) {
	case nil:
		return "0"
	case bool:
		return map[bool]string{false: "0", true: "1"}[v]
	case string, []byte:
		return fmt.Sprintf("0%x", v)
	case float32:
		return dump(float64(v))
	case float64:
		if math.IsNaN(v) {
			return "nan"
		}
		return fmt.Sprintf("%x", math.Float64bits(v))
	case []any:
		for _, item := range v {
			parts = append(parts, dump(item))
		}
		return bracket("[%s]", parts)
	case protoreflect.List:
		for i := range v.Len() {
			parts = append(parts, dump(v.Get(i).Interface()))
		}
		return bracket("[%s]", parts)
	case protoreflect.Map:
		for key, item := range v.Range {
			parts = append(parts, dump(key.Interface())+":"+dump(item.Interface()))
		}
		slices.Sort(parts)
		return bracket("[%s]", parts)
	case map[string]any:
		for name, item := range v {
			parts = append(parts, plainName(name)+"="+dump(item))
		}
	case protoreflect.Message:
		for f, item := range v.Range {
			parts = append(parts, plainName(string(f.Name()))+"="+dump(item.Interface()))
		}
	default:
		return fmt.Sprint(v)
	}
	slices.Sort(parts)
	return bracket("{%s}", slices.DeleteFunc(parts, func(part string) bool { return strings.HasSuffix(part, "=0") }))
}

func bracket(format string, parts []string) string {
	if len(parts) == 0 {
		return "0"
	}
	return fmt.Sprintf(format, strings.Join(parts, ","))
}

func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
