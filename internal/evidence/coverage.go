package evidence

import "regexp"

// Coverage counts the scalar fields below one field of the custom resource's spec.
type Coverage struct {
	Resource Ref    `json:"owner"`
	Field    string `json:"field"`
	// Offered are all the fields that the schema has, and Probed those that were updated and compared.
	Offered int `json:"offered"`
	Probed  int `json:"probed"`
	// NoEffect changed no child on a fresh install, and Refused had no value that could be installed.
	NoEffect int `json:"noEffect"`
	Refused  int `json:"refused"`
}

var topField = regexp.MustCompile(`^(spec\.)?[^.[]+`)

// TopField cuts a path after the first field of the spec.
func TopField(path string) string { return topField.FindString(path) }
