package rule

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/finding"
	"github.com/daytwo-k8s/daytwo/internal/selector"
)

// This file is dangling-reference for a NetworkPolicy that opens a Service's port, although a policy sees the port of the pod.

// openingTo is a port that a policy opens towards some pods.
type openingTo struct {
	selector.Opening
	policy *selector.Entry
	pods   []*selector.Candidate
}

// openPorts indexes the openings of all policies, since policies add up.
type openPorts struct {
	// into has the ingress openings by pod, intoAll those for a whole namespace, and outOf the egress openings of a namespace.
	into           map[*selector.Candidate][]selector.Opening
	intoAll, outOf map[string][]selector.Opening
	// hasOtherPolicy has the namespaces with a kind of policy whose ports daytwo does not read.
	hasOtherPolicy map[string]bool
	toJudge        []openingTo
}

func findOpenPorts(inv *selector.Inventory) *openPorts {
	o := &openPorts{
		into: map[*selector.Candidate][]selector.Opening{}, intoAll: map[string][]selector.Opening{},
		outOf: map[string][]selector.Opening{}, hasOtherPolicy: map[string]bool{},
	}
	for _, e := range inv.Entries {
		if e.Ref.Kind == "CiliumNetworkPolicy" {
			o.hasOtherPolicy[e.Namespace] = true
		}
		for _, opening := range e.Openings {
			o.add(inv, e, opening)
		}
	}
	return o
}

func (o *openPorts) add(inv *selector.Inventory, policy *selector.Entry, opening selector.Opening) {
	var pods []*selector.Candidate
	switch own := policy.Use("spec.podSelector"); {
	case opening.Egress != "":
		o.outOf[policy.Namespace] = append(o.outOf[policy.Namespace], opening)
		for _, peer := range policy.Uses {
			if opening.Port != "" && evidence.Within(peer.Field, opening.Egress) && !peer.Selector.Empty() {
				pods = append(pods, selected(inv, peer)...)
			}
		}
	case own == nil:
		o.intoAll[policy.Namespace] = append(o.intoAll[policy.Namespace], opening)
	default:
		pods = selected(inv, own)
		for _, pod := range pods {
			o.into[pod] = append(o.into[pod], opening)
		}
	}
	if opening.Port != "" && pods != nil {
		o.toJudge = append(o.toJudge, openingTo{opening, policy, pods})
	}
}

// isOpen reports whether any policy opens a pod's port in the direction of an opening. target is a name or a number.
func (o *openPorts) isOpen(like openingTo, pod *selector.Candidate, target string) bool {
	port := selector.Port{Number: target}
	if i := slices.IndexFunc(pod.Ports, func(p selector.Port) bool { return p.Name == target || p.Number == target }); i >= 0 {
		port = pod.Ports[i]
	}
	number, _ := strconv.Atoi(port.Number) // a name is in no range
	covers := func(opening selector.Opening) bool {
		first, _ := strconv.Atoi(opening.Port)
		last, _ := strconv.Atoi(opening.End)
		return opening.Port == "" || opening.Port == port.Name || opening.Port == port.Number || evidence.HasVariable(opening.Port) ||
			opening.End != "" && first <= number && number <= last
	}
	if like.Egress != "" {
		return slices.ContainsFunc(o.outOf[like.policy.Namespace], covers)
	}
	return slices.ContainsFunc(o.into[pod], covers) || slices.ContainsFunc(o.intoAll[pod.Object.Namespace], covers)
}

func (r *references) judgePolicyPorts() {
	o := findOpenPorts(r.Now)
	services := map[*selector.Candidate][]*selector.Entry{}
	for _, use := range r.Now.Uses {
		if use.Role == selector.Routes && len(o.toJudge) > 0 {
			for _, pod := range selected(r.Now, use) {
				services[pod] = append(services[pod], use.Holder)
			}
		}
	}
	for _, opening := range o.toJudge {
		r.judged++
		if anyHasPort(opening.pods, opening.Port) || selector.IsInjectedPort(opening.Port) || o.hasOtherPolicy[opening.policy.Namespace] {
			continue
		}
		for _, pod := range opening.pods {
			if reason := o.whyClosed(opening, pod, services[pod]); reason != "" {
				r.report(closedPort(opening, pod, reason))
				break
			}
		}
	}
}

func (o *openPorts) whyClosed(opening openingTo, pod *selector.Candidate, services []*selector.Entry) string {
	for _, service := range services {
		ports := service.Offers[0].Ports
		isAlsoTarget := slices.ContainsFunc(ports, func(p selector.Port) bool { return p.Target == opening.Port })
		for _, port := range ports {
			if selector.HasPort([]selector.Port{port}, opening.Port) && !isAlsoTarget && !o.isOpen(opening, pod, port.Target) {
				return fmt.Sprintf("That is the port of %s. It leads to the pods' port %s, which no policy opens.", service.Ref,
					port.Target)
			}
		}
	}
	isAnyOpen := slices.ContainsFunc(pod.Ports, func(p selector.Port) bool { return o.isOpen(opening, pod, p.Number) })
	if selector.IsNumber(opening.Port) || len(pod.Ports) == 0 || isAnyOpen {
		return ""
	}
	return hasOnly(pod.Object.Ref.String(), "port", portsOf(pod)) + " No policy opens any of those."
}

func closedPort(opening openingTo, pod *selector.Candidate, reason string) finding.Finding {
	policy := opening.policy
	return finding.Finding{
		Object: policy.Ref, Field: opening.Field, Location: opening.At(), Input: policy.Unit.Number, Reason: reason,
		Cause:   evidence.Digest("policy port", policy.Namespace, policy.Ref.Name, opening.Port),
		Message: fmt.Sprintf("%s opens the port %s, which the selected pods do not have", policy.Ref.Qualified(), opening.Port),
		Related: []finding.Related{related("nearest", pod)}, Impact: "Connections to the pods are dropped.",
		Remedy: "Open the container's port. A NetworkPolicy sees a connection after the Service has changed its port.",
	}
}
