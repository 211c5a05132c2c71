package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
	"github.com/daytwo-k8s/daytwo/internal/source"
)

// sought are the objects whose labels the audit log calls for, by resource and namespace.
type sought map[whereabouts][]*evidence.Logged

type whereabouts struct {
	resource  schema.GroupResource
	namespace string
}

// readAuditLog comes before the objects, so that only those which it asks about are kept.
func (g *gathering) readAuditLog(ctx context.Context) error {
	audit := evidence.NewAudit()
	audit.At.File = g.AuditLog
	cut, err := source.ReadAuditLog(ctx, g.AuditLog, audit.Add)
	if err != nil {
		return err
	}
	if audit.Close(); audit.Events == 0 {
		return fmt.Errorf("%s: holds no answered request", g.AuditLog)
	}
	if cut {
		g.survey.NotChecked = append(g.survey.NotChecked, g.AuditLog+": its last line is cut short, and was left out")
	}
	g.survey.Audit, g.sought = audit, sought{}
	for _, logged := range slices.Concat(audit.Conflicts, audit.Followed) {
		at := whereabouts{logged.Resource.GroupResource(), logged.Namespace}
		g.sought[at] = append(g.sought[at], logged)
	}
	return nil
}

// note takes the labels of an object that is sought.
func (s sought) note(m source.Manifest) {
	if len(s) == 0 {
		return
	}
	resource, _ := meta.UnsafeGuessKindToResource(m.GroupVersionKind())
	for _, logged := range s[whereabouts{resource.GroupResource(), m.GetNamespace()}] {
		if logged.Name == m.GetName() {
			logged.Ref, logged.Found, logged.Labels, logged.At = evidence.NewObject(m.Object).Ref, true, m.GetLabels(), m.Locate("metadata", "labels")
		} else if len(logged.Watches) > 0 && len(logged.Watches[0].Unmet(m.GetLabels())) == 0 {
			logged.ShowsOthers = true
		}
	}
}

// fetchSought lists, in a cluster, what the log asks about.
func (g *gathering) fetchSought(ctx context.Context, cluster *source.Cluster) error {
	for at := range g.sought {
		err := cluster.List(ctx, cluster.KindOf(at.resource), []string{at.namespace}, func(m source.Manifest) error {
			g.sought.note(m)
			return nil
		})
		// What is not found is reported as not checked.
		if err != nil && !errors.Is(err, source.ErrUnlisted) {
			return err
		}
	}
	return nil
}
