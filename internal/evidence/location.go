package evidence

import "fmt"

// Location is a place in a file. It is zero for an object in a cluster.
type Location struct {
	File string `json:"file"`
	// Line is 0 where there is none to name.
	Line int `json:"line,omitempty"`
}

// String gives FILE:LINE.
func (l Location) String() string {
	if l.Line == 0 {
		return l.File
	}
	return fmt.Sprintf("%s:%d", l.File, l.Line)
}

// Finder gives a location when it is called. To find a field's line costs a second
// parse of the document, which only the fields in findings are worth.
type Finder func() Location

// Found is the Finder of a location that is known.
func Found(at Location) Finder { return func() Location { return at } }
