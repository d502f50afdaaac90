package contract

import (
	"fmt"

	"github.com/muster/muster/cluster"
)

func documentsReachEveryMember(w *world) {
	reader, writer := w.manager(), w.worker("a")
	w.awaitView(reader, "manager.1", "a.1")
	for _, text := range []string{"first", "second", "", "third"} {
		changed := reader.Changed()
		_, err := reader.Published(w.context(), "rules")
		w.must(err)
		w.must(writer.Publish(w.context(), "rules", []byte(text)))
		select {
		case <-changed:
		case <-w.context().Done():
			w.Fatalf("nothing told of %q", text)
		}
		w.must(published(w, reader, "rules", text))
	}
	w.must(writer.Leave(w.context()))
	w.must(published(w, w.worker("b"), "rules", "third"))
	w.must(published(w, reader, "other", ""))
	if reader.Publish(w.context(), "../nodes", nil) == nil || reader.Publish(w.context(), "rules", make([]byte, cluster.MaxPublished+1)) == nil {
		w.Error("a path or an oversized document was taken")
	}
	w.must(reader.Publish(w.context(), "rules", make([]byte, cluster.MaxPublished)))
}

func published(w *world, m *cluster.Member, name, want string) error {
	if got, err := m.Published(w.context(), name); err != nil || string(got) != want {
		return fmt.Errorf("%s is %q, want %q (%w)", name, got, want, err)
	}
	return nil
}
