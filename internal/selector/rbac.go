package selector

import "slices"

// Grants are what RBAC lets a workload do to pods. Some applications label their own pods, as when a database marks
// its leader, or create more pods. In manifests, the permission is the only sign of this.
// Configure is the permission to write ConfigMaps or Secrets.
type Grants struct{ Label, Create, Configure bool }

type binding struct {
	role     Key
	accounts []Key
}

func readRole(r *reading, root node) {
	for _, rule := range root.key("rules").items() {
		names := func(field string, wanted ...string) bool {
			return slices.ContainsFunc(rule.key(field).texts(), func(text string) bool {
				return text == "*" || slices.Contains(wanted, text)
			})
		}
		if names("apiGroups", "") && names("resources", "secrets", "configmaps") && names("verbs", "create", "patch", "update") {
			r.detail().grants.Configure = true
		}
		if names("apiGroups", "") && names("resources", "pods") {
			r.detail().grants = r.detail().grants.with(Grants{Label: names("verbs", "patch", "update"), Create: names("verbs", "create")})
		}
	}
}

func readBinding(r *reading, root node) {
	b := &binding{role: Key{Kind: root.peekText("roleRef", "kind") + ".rbac.authorization.k8s.io", Name: root.peekText("roleRef", "name")}}
	for _, subject := range root.key("subjects").items() {
		if subject.peekText("kind") == "ServiceAccount" {
			b.accounts = append(b.accounts, Key{Namespace: subject.peekText("namespace"), Name: subject.peekText("name")})
		}
	}
	r.detail().binding = b
}

func (g Grants) with(more Grants) Grants {
	return Grants{Label: g.Label || more.Label, Create: g.Create || more.Create, Configure: g.Configure || more.Configure}
}

// permissions holds the grants of each service account and, by namespace, a workload that has each grant.
type permissions struct {
	accounts            map[Key]Grants
	creators, labellers map[string]*Entry
	// configurers holds the namespaces with a Job that may write ConfigMaps or Secrets.
	configurers map[string]bool
}

func (inv *Inventory) findPermissions() permissions {
	p := permissions{map[Key]Grants{}, map[string]*Entry{}, map[string]*Entry{}, map[string]bool{}}
	for _, e := range inv.Entries {
		if e.binding == nil {
			continue
		}
		key := e.binding.role
		if !slices.Contains(clusterScoped, key.Kind) {
			key.Namespace = e.Namespace
		}
		role := inv.Find(key)
		for i := 0; role != nil && i < len(e.binding.accounts); i++ {
			account := e.binding.accounts[i]
			if account.Namespace == "" || e.NamespaceGuessed {
				account.Namespace = e.Namespace
			}
			p.accounts[account] = p.accounts[account].with(role.grants)
		}
	}
	for _, e := range slices.Backward(inv.Entries) {
		if e.makesPods() && e.Batch && p.of(e.Offers[0]).Configure {
			p.configurers[e.Namespace] = true
		}
		if !e.makesPods() || e.Hook {
			continue
		}
		grants := p.of(e.Offers[0])
		if grants.Create && !e.Batch {
			p.creators[e.Namespace] = e.Workload()
		}
		if grants.Label {
			p.labellers[e.Namespace] = e.Workload()
		}
	}
	return p
}

func (p permissions) of(c *Candidate) Grants {
	return p.accounts[Key{Namespace: c.Object.Namespace, Name: c.account}].
		with(p.accounts[Key{Namespace: c.Object.Ref.Namespace, Name: c.account}])
}

// Labeller returns a workload in the namespace that has the permission to change pods, or nil.
func (inv *Inventory) Labeller(namespace string) *Entry {
	return inv.permissions().labellers[namespace]
}

// PodCreator returns a workload in the namespace that has the permission to create pods, or nil.
func (inv *Inventory) PodCreator(namespace string) *Entry {
	return inv.permissions().creators[namespace]
}

// HasConfiguringJob reports whether a Job in the namespace has the permission to write ConfigMaps or Secrets.
func (inv *Inventory) HasConfiguringJob(namespace string) bool {
	return inv.permissions().configurers[namespace]
}
