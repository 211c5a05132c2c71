package evidence

import "fmt"

// Location is a place in a file. It is zero for an object in a cluster.
type Location struct {
	File string `json:"file"`
	// Line is 0 if the line is not known.
	Line int `json:"line,omitempty"`
}

// String gives FILE:LINE.
func (l Location) String() string {
	if l.Line == 0 {
		return l.File
	}
	return fmt.Sprintf("%s:%d", l.File, l.Line)
}

// Finder computes a location on demand. Finding a field's line means parsing the document again, which is worth doing
// only for the fields in findings.
type Finder func() Location

// Found returns a Finder for a location that is already known.
func Found(at Location) Finder { return func() Location { return at } }
