// Package bucket reads and writes models in Amazon S3, in services like it, and in Google Cloud Storage.
// It is a package apart, so that programs without it do not link the clouds' SDKs.
//
// A model's URL is s3://BUCKET/PATH or gs://BUCKET/PATH. [Download] gives any loader a local copy,
// [Upload] takes what any exporter writes, and a [Store] lets a server follow the versions in a bucket.
// Credentials, regions and endpoints come from where each SDK usually finds them.
//
// # Design
//
// A bucket writes each object at once, but has no way to rename a folder into place, so a reader
// may meet any part of an upload. A loader refuses a model that lacks a part that it needs, but cannot
// miss an optional one. So a folder is read only once it has stopped changing, and the copy
// is dropped if it changed meanwhile. An upload of ours writes last the file by which loaders know a model.
package bucket
