package saving

// attachmentsFolder is below assets.extra, which TensorFlow leaves to others.
const attachmentsFolder = "assets.extra/attachments"

// Attachment returns a copy of one of the [Module].Attachments that the model was
// exported with, and whether there is one. They are read when the model is loaded.
func (m *Model) Attachment(name string) (content []byte, ok bool) {
	if m == nil {
		return nil, false
	}
	return m.attachments.Get(name)
}

// AttachmentNames returns the names of the model's attachments, sorted.
func (m *Model) AttachmentNames() []string {
	if m == nil {
		return nil
	}
	return m.attachments.Names()
}
