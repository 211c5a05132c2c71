package evidence

// Snapshots are the states of the instance in which a finding was seen.
type Snapshots struct {
	// At shows the fault. Before is the same instance earlier, and Fresh the fresh install. Both may be nil.
	Before, At, Fresh *State
	// WhilePodsPending says that new pods had not started yet, and that the fault ends once the pods start.
	WhilePodsPending bool
	// Controller is the workload that the steps stop and start. It is zero if there is none.
	Controller Ref
	Secrets    *Secrets
	// Object is the finding's object, with the name that it had before the report was redacted.
	Object Ref
}

// SnapshotsOf is for a fault that one state shows.
func SnapshotsOf(s *State) Snapshots { return Snapshots{At: s} }

// Snapshots is for a fault that the update shows.
func (t *Trial) Snapshots() Snapshots {
	return Snapshots{Before: t.Before, At: t.After, Fresh: t.Fresh}
}

// Snapshots is for a fault that the episode shows.
func (e Episode) Snapshots() Snapshots { return Snapshots{Before: e.Before, At: e.After} }

// Midway is for a fault that shows only while new pods are pending.
func (s Snapshots) Midway(passing *State) Snapshots {
	s.At, s.WhilePodsPending = passing, true
	return s
}
