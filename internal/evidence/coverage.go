package evidence

import "regexp"

// Coverage counts the scalar fields below one field of the custom resource's spec.
type Coverage struct {
	Resource Ref    `json:"owner"`
	Field    string `json:"field"`
	// Offered counts all the fields in the schema. Probed counts the fields that were updated and compared.
	Offered int `json:"offered"`
	Probed  int `json:"probed"`
	// NoEffect counts the fields that changed no child on a fresh install.
	// Refused counts the fields for which no value could be installed.
	NoEffect int `json:"noEffect"`
	Refused  int `json:"refused"`
}

var topField = regexp.MustCompile(`^(spec\.)?[^.[]+`)

// TopField cuts a path after the first field of the spec.
func TopField(path string) string { return topField.FindString(path) }
