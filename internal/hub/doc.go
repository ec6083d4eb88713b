// Package hub finds the files of a published model: in a folder, or under
// hf://OWNER/NAME[@REVISION] on the Hugging Face hub.
//
// Downloads go into the cache of Python's huggingface_hub, under its locks, and
// obey its variables, which settings.go lists. In that cache a model's folder has:
//
//	blobs/DIGEST            a file's content
//	blobs/DIGEST.incomplete a download in progress, or one to resume
//	snapshots/COMMIT/NAME   a link to a blob
//	refs/REVISION           the commit of a branch or tag
//	.no_exist/COMMIT/NAME   a note that the commit has no such file
//	trees/COMMIT.json       a list of the commit's files, which only Python writes
//
// A start from the cache makes one request, to learn whether the revision has
// moved, and none if the revision is a commit.
package hub
