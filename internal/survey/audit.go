package survey

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// auditTargets are the objects whose labels the audit log rules need, by resource and namespace.
type auditTargets map[resourceInNamespace][]*evidence.Logged

type resourceInNamespace struct {
	resource  schema.GroupResource
	namespace string
}

// readAuditLog runs before the objects are read, so that labels are kept only for the objects that the log refers to.
func (g *gathering) readAuditLog(ctx context.Context) error {
	audit := evidence.NewAudit()
	audit.At.File = g.AuditLog
	var stdin io.Reader
	if g.AuditLog == StdinPath {
		stdin, audit.At.File = g.Stdin, stdinName
	}
	notChecked, err := source.ReadAuditLog(ctx, audit.At.File, stdin, audit.Add)
	if err != nil {
		return err
	}
	audit.Close()
	if audit.Events == 0 {
		return fmt.Errorf("%s: holds no request with a response", audit.At.File)
	}
	g.shared.NotChecked = append(g.shared.NotChecked, notChecked...)
	g.shared.Audit = audit
	g.auditTargets = auditTargets{}
	for _, logged := range slices.Concat(audit.Conflicts, audit.Followed) {
		at := resourceInNamespace{logged.Resource.GroupResource(), logged.Namespace}
		g.auditTargets[at] = append(g.auditTargets[at], logged)
	}
	return nil
}

func (g *gathering) noteAuditTarget(m source.Manifest) {
	if len(g.auditTargets) > 0 {
		g.auditing.Lock()
		defer g.auditing.Unlock()
		g.auditTargets.note(m)
	}
}

// note records the labels of an object that the audit log refers to.
func (s auditTargets) note(m source.Manifest) {
	kind := m.GroupVersionKind()
	for _, plural := range evidence.Plurals(kind.Kind) {
		s.noteAs(schema.GroupResource{Group: kind.Group, Resource: plural}, m)
	}
}

func (s auditTargets) noteAs(resource schema.GroupResource, m source.Manifest) {
	for _, logged := range s[resourceInNamespace{resource, m.GetNamespace()}] {
		if logged.Name == m.GetName() {
			logged.Ref = evidence.NewObject(m.Object).Ref
			logged.Found = true
			logged.Labels = m.GetLabels()
			logged.At = m.Locate("metadata", "labels")
		} else if len(logged.Watches) > 0 && len(logged.Watches[0].Unmet(m.GetLabels())) == 0 {
			logged.ShowsOthers = true
		}
	}
}

// fetchAuditTargets reads from a cluster the objects that the audit log refers to.
func (g *gathering) fetchAuditTargets(ctx context.Context, cluster *source.Cluster) error {
	for at := range g.auditTargets {
		err := cluster.List(ctx, cluster.KindOf(at.resource), []string{at.namespace}, func(m source.Manifest) error {
			g.auditTargets.noteAs(at.resource, m)
			return nil
		})
		// An object that cannot be listed is later reported as not checked.
		if err != nil && !errors.Is(err, source.ErrUnlisted) {
			return err
		}
	}
	return nil
}
