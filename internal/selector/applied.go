package selector

import "maps"

// Applied lists what a cluster would hold once the entries are applied and their pods have rolled out. An applied
// object replaces the whole live object.
func Applied(cluster *Inventory, applied []*Entry) []*Entry {
	replacements := map[Key]*Entry{}
	for _, e := range applied {
		replacements[e.Key()] = e
	}
	var all []*Entry
	for _, live := range cluster.Entries {
		if next := replacements[live.Key()]; next != nil {
			next.controller = live.controller
			continue
		}
		e, workload := live.clone(), live.Workload()
		if next := replacements[workload.Key()]; next != nil && e.IsPod() && e.makesPods() && workload.makesPods() && next.makesPods() {
			e.Offers[0].Labels = labelsAfterRollout(e.Labels, workload.Offers[0].Labels, next.Offers[0].Labels)
		}
		all = append(all, e)
	}
	return append(all, applied...)
}

// labelsAfterRollout returns the new template's labels, plus the pod's labels that did not come from the old template.
func labelsAfterRollout(pod, oldTemplate, newTemplate map[string]string) map[string]string {
	next := map[string]string{}
	for key, value := range pod {
		if _, templated := oldTemplate[key]; !templated {
			next[key] = value
		}
	}
	maps.Copy(next, newTemplate)
	return next
}

func (e *Entry) clone() *Entry {
	clone := *e
	clone.Owner, clone.Uses, clone.Offers = nil, nil, nil
	copies := map[*Candidate]*Candidate{}
	for _, offer := range e.Offers {
		c := *offer
		c.Object = &clone
		copies[offer] = &c
		clone.Offers = append(clone.Offers, &c)
	}
	for _, use := range e.Uses {
		clone.Uses = append(clone.Uses, use.with(func(u *Use) { u.Holder, u.Template = &clone, copies[use.Template] }))
	}
	return &clone
}
