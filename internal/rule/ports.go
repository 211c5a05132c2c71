package rule

import (
	"fmt"
	"slices"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// This file is dangling-reference for the ports of what a selector matches, and for probes.

func (r *references) judgeProbe(l link) {
	r.judged++
	if !slices.Contains(l.Own, l.Part) {
		f := l.finding(" probes the %s, which the container does not have", l.Part)
		f.Reason = hasOnly("The container", "named port", l.Own)
		f.Related = []finding.Related{{Relation: "nearest", Object: l.holder.Ref, Field: "ports", Location: l.holder.At}}
		r.report(f)
	}
}

// selected lists what a selector matches. It returns nil if the ports of any match are not known.
func selected(inv *selector.Inventory, use *selector.Use) (found []*selector.Candidate) {
	const most = 100
	for c := range inv.Matches(use) {
		workload := c.Object.Workload()
		switch {
		case len(found) == most:
			return nil
		case c.Object != workload || workload.Test:
		case c.GainsPorts || workload.Operated || slices.ContainsFunc(c.Ports, func(p selector.Port) bool {
			return evidence.HasVariable(p.Name + p.Number)
		}):
			return nil
		default:
			found = append(found, c)
		}
	}
	return found
}

func anyHasPort(candidates []*selector.Candidate, port string) bool {
	return slices.ContainsFunc(candidates, func(c *selector.Candidate) bool { return selector.HasPort(c.Ports, port) })
}

// selectedBefore is what the earlier version of the link's selector matched.
func (r *references) selectedBefore(l link) []*selector.Candidate {
	for _, old := range r.Earlier(l.holder) {
		if use := l.Via(old); use != nil {
			return selected(r.Before, use)
		}
	}
	return nil
}

func (r *references) judgeSelectedPort(l link) {
	use, port := l.Via(l.holder), l.Part.Name
	matched := selected(r.Now, use)
	if matched == nil || selector.IsInjectedPort(port) || r.Cluster != nil && r.Cluster.Unseen(use) != "" {
		return
	}
	r.judged++
	if slices.ContainsFunc(matched, func(c *selector.Candidate) bool { return servesLink(c, l) }) {
		return
	}
	before := r.selectedBefore(l)
	isMoved := selector.IsNumber(port) && hasMoved(before, matched, port)
	if use.Role == selector.Routes && selector.IsNumber(port) && !isMoved {
		return // a container need not declare a port to listen on it
	}
	// A monitor of several applications may list a port that only some of them have.
	if use.Role == selector.Scrapes && !use.IsOwnNamespaceOnly() && !anyHasPort(before, port) && !isNamedAlike(l.holder, matched) {
		r.outside++
		return
	}
	if l.holder.Unit != matched[0].Object.Unit && r.isExcused(l, anyHasPort(before, port)) {
		return
	}
	f := l.finding(" names the port %s, which the selected %ss do not have", port, use.Target)
	f.Reason = hasOnly(matched[0].Object.Ref.String(), "port", portsOf(matched[0]))
	switch {
	case isMoved:
		f.Reason += " The earlier version has the port " + port + "."
	case selector.IsNumber(port):
		f.Reason += " This field takes a port's name."
	case anyHasPort(matched, port):
		f.Reason += " The port of that name has another protocol."
	}
	f.Related = []finding.Related{related("nearest", matched[0])}
	othersWork := slices.ContainsFunc(l.holder.Links, func(other *selector.Link) bool {
		return other != l.Link && (anyHasPort(matched, other.Part.Name) || selector.IsNumber(other.Part.Name))
	})
	if othersWork && !anyHasPort(before, port) {
		f.Severity = finding.Warning // the port may be for a feature that is switched off
	}
	r.report(f)
}

// servesLink knows that a monitor finds a port by its name only, and a Service by its name and its protocol.
func servesLink(c *selector.Candidate, l link) bool {
	return slices.ContainsFunc(c.Ports, func(p selector.Port) bool {
		if l.holder.Kind != "Service" {
			return p.Name == l.Part.Name
		}
		return p.Number == l.Part.Name || slices.ContainsFunc(l.holder.Offers[0].Ports, func(own selector.Port) bool {
			return p.Name == l.Part.Name && own.Target == p.Name && own.Protocol == p.Protocol
		})
	})
}

func isNamedAlike(holder *selector.Entry, matched []*selector.Candidate) bool {
	return slices.ContainsFunc(matched, func(c *selector.Candidate) bool { return selector.AreRelated(holder.Ref.Name, c.Object.Ref.Name) })
}

// hasMoved reports whether a declared port has got another number: it has kept its name, or it is the only port.
func hasMoved(before, now []*selector.Candidate, number string) bool {
	for _, c := range before {
		for _, port := range c.Ports {
			if port.Number == number && (port.Name != "" && anyHasPort(now, port.Name) || len(c.Ports) == 1 && len(now[0].Ports) == 1) {
				return true
			}
		}
	}
	return false
}

func portsOf(c *selector.Candidate) (parts []selector.Part) {
	for _, port := range c.Ports {
		name := port.Number
		if port.Name != "" {
			name = fmt.Sprintf("%s (%s)", port.Name, port.Number)
		}
		parts = append(parts, selector.Part{Noun: "port", Name: name})
	}
	return parts
}
