package keras

import "github.com/tfgopher/tfgopher/internal/attachments"

// Attach gives the model a named file, such as "labels.json", that travels with it: Save
// writes it, Load reads it, and after Export [saving.Model.Attachment] returns it. It replaces
// the file of that name, and nil content removes that.
//
// A name has ASCII letters, digits, _ and -, with single dots or slashes between them. A model
// has at most 256 attachments, of 256 MiB in all. Those of a nested model are not saved.
// Python's Keras opens a file that has attachments, and leaves them out if it saves the model again.
func (m *Model) Attach(name string, content []byte) error {
	if err := m.unmade(); err != nil {
		return err
	}
	for {
		old := m.attachments.Load()
		changed, err := old.With(name, content)
		if err != nil || m.attachments.CompareAndSwap(old, &changed) {
			return err
		}
	}
}

// Attachment returns a copy of a file that [Model.Attach] was given, and whether there is one.
func (m *Model) Attachment(name string) (content []byte, ok bool) { return m.attached().Get(name) }

// AttachmentNames returns the names of the model's attachments, sorted.
func (m *Model) AttachmentNames() []string { return m.attached().Names() }

func (m *Model) attached() attachments.Files {
	if m.unmade() != nil {
		return nil
	}
	return *m.attachments.Load()
}
