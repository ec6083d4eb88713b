package mockbucket

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strconv"
	"time"

	"github.com/johannesboyne/gofakes3"
)

type gcsObject struct {
	Name    string `json:"name"`
	Size    int64  `json:"size,string"`
	Etag    string `json:"etag,omitempty"`
	Updated string `json:"updated,omitempty"`
}

// gcs answers as much of Google's API as its SDK uses to list, read and delete, and to write up to 16 MiB.
func (b *Bucket) gcs() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /storage/v1/b/"+Name+"/o", b.listGCS)
	mux.HandleFunc("POST /upload/storage/v1/b/"+Name+"/o", func(w http.ResponseWriter, r *http.Request) {
		object, err := b.receiveGCS(r)
		answer(w, object, err)
	})
	mux.HandleFunc("DELETE /storage/v1/b/"+Name+"/o/{key...}", func(w http.ResponseWriter, r *http.Request) {
		_, err := b.objects.DeleteObject(Name, r.PathValue("key"))
		answer(w, struct{}{}, err)
	})
	mux.HandleFunc("GET /"+Name+"/{key...}", func(w http.ResponseWriter, r *http.Request) {
		content := b.Get(r.PathValue("key"))
		if content == nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("X-Goog-Generation", "1")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	})
	return mux
}

func answer(w http.ResponseWriter, value any, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_ = json.NewEncoder(w).Encode(value)
}

func (b *Bucket) listGCS(w http.ResponseWriter, r *http.Request) {
	size, _ := strconv.ParseInt(r.FormValue("maxResults"), 10, 64) // 0 if it is absent
	list, err := paged{b.objects}.ListBucket(Name,
		&gofakes3.Prefix{HasPrefix: true, Prefix: r.FormValue("prefix")}, gofakes3.ListBucketPage{Marker: r.FormValue("pageToken"), MaxKeys: size})
	if err != nil {
		answer(w, nil, err)
		return
	}
	var items []gcsObject
	for _, o := range list.Contents {
		items = append(items, gcsObject{o.Key, o.Size, o.ETag, o.LastModified.Format(time.RFC3339Nano)})
	}
	answer(w, map[string]any{"items": items, "nextPageToken": list.NextMarker}, nil)
}

func (b *Bucket) receiveGCS(r *http.Request) (object gcsObject, err error) {
	_, parameters, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if kind := r.URL.Query().Get("uploadType"); err != nil || kind != "multipart" {
		return object, fmt.Errorf("the stand-in takes no %q upload", kind)
	}
	var parts [2][]byte // the object's description and its content
	reader := multipart.NewReader(r.Body, parameters["boundary"])
	for i := range parts {
		part, err := reader.NextPart()
		if err == nil {
			parts[i], err = io.ReadAll(part)
		}
		if err != nil {
			return object, err
		}
	}
	if err := json.Unmarshal(parts[0], &object); err != nil {
		return object, err
	}
	object.Size = int64(len(parts[1]))
	return object, b.put(object.Name, parts[1])
}
