package accounts

import (
	"fmt"
	"slices"
	"testing"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestASearchFindsEachMatchOnceOverItsPages(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		names := []string{"Joanna", "ANNE", "Straße", "100%_sure", "Gone Ann"}
		for len(names) < 30 {
			names = append(names, fmt.Sprint("Bo ", len(names)))
		}
		ids := map[string]string{}
		for i, name := range names {
			a, err := s.Guest(t.Context(), from(i), &musterv1.Guest{DeviceId: fmt.Sprint(device, i), Name: name})
			if err != nil {
				t.Fatal(err)
			}
			ids[name] = a.ID
		}
		if _, err := register(t, s, "Ann", password); err != nil {
			t.Fatal(err)
		}
		if _, err := s.Delete(t.Context(), ids["Gone Ann"]); err != nil {
			t.Fatal(err)
		}
		search := func(text string, limit, batch int) (found []string, pages int) {
			for cursor := ""; pages == 0 || cursor != ""; pages++ {
				page, next, err := s.search(t.Context(), text, cursor, limit, batch)
				if err != nil || len(page) > limit || pages > 100 {
					t.Fatalf("page %d of %q: %v, %v", pages, text, page, err)
				}
				for _, a := range page {
					found = append(found, a.GetName())
				}
				cursor = next
			}
			return found, pages
		}
		for text, want := range map[string][]string{
			"aNN": {"ANNE", "Ann", "Joanna"}, "STRASSE": {"Straße"}, "%_": {"100%_sure"}, "' OR ''='": nil, "\x00": nil,
			ids["Joanna"]: {"Joanna"}, ids["Joanna"] + "@main": {"Joanna"}, ids["Gone Ann"]: nil,
		} {
			for _, size := range [][2]int{{1, 4}, {50, searchBatch}} {
				if found, _ := search(text, size[0], size[1]); !slices.Equal(slices.Sorted(slices.Values(found)), want) {
					t.Errorf("%q in pages of %d found %q, want %q", text, size[0], found, want)
				}
			}
		}
		if found, _ := search("ann", 50, searchBatch); found[0] != "Ann" {
			t.Errorf("the registered name is not the first of %q", found)
		}
		if found, pages := search("", 50, 1); len(found) != len(names) || pages != 2 {
			t.Errorf("reading %d accounts in a call, %d calls found %d of %d", searchBatches, pages, len(found), len(names))
		}
		for _, cursor := range []string{"x", "-1.", "99.a"} {
			_, _, err := s.Search(t.Context(), "", cursor, 1)
			wantCode(t, cursor, err, musterv1.Code_CODE_INVALID)
		}
	})
}
