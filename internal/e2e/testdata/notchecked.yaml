Widget's label overwrites the cache's:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
Widget's labels go into a workload's selector:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,stuck-deletion,unrepaired-drift
Widget's labels reach the selector and never the pods:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,stuck-deletion,unrepaired-drift
a deployment tool's label overwrites the operator's own:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,stuck-deletion,unrepaired-drift
a rejected request does not matter:
- controller-error *
- inconclusive late-update
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
acts on a built-in kind:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
adds its finalizer after the child that needs it:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,needless-rollout,selector-outage,selector-overlap,unrepaired-drift,volatile-selector
adds to a name that may be too long:
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
adopts on request:
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
annotations are merged into the old ones:
- no-effect metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
applies nothing until the last rollout is done:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object,wrong-status
asks for a kind that is not there:
- controller-error *
- inconclusive late-update
- missing-kind *
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
blocks its only worker after each reconcile:
- not-asked *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,instance-leak,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
calls a server only in its finalizer:
- needs-application stuck-deletion
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift
can be paused:
- install-failed spec.paused
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
cannot reach its database, and logs the password:
- inconclusive dangling-selector,late-update
- needs-application *
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,stuck-deletion,unrepaired-drift
cannot reach its telemetry collector:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
child is only ever created:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,stuck-deletion,unrepaired-drift
child lacks the label that a list selects on:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
child lacks the label that the cache selects on:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
children are named by their content:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
claim template is left alone:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,stuck-deletion,unrepaired-drift
cleans up by the beginning of a name:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
cleans up in a finalizer that takes its time:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,needless-rollout,selector-outage,selector-overlap,unrepaired-drift,volatile-selector
cleans up what it owns:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
creates a child without end:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
creates nothing while it is paused:
- install-failed spec.paused
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
declines to shrink, and says so:
- not-asked *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
default labels are shared between instances:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
deletes its volumes with its password:
- not-served foreign-object-changed
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,selector-outage,stale-child,stale-field,sticky-field,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
drops the error of a conflict that it does not see:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
drops the error of an update:
- not-triggered lost-update
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
every field is applied, among noise:
- install-failed spec.childName
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,stuck-deletion,unrepaired-drift
- rejected spec.fixed
exits on a deletion:
- crashed *
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
exits on an update, and its webhook with it:
- crashed metadata.annotations
- no-effect metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,sticky-field,stuck-deletion,unrepaired-drift,volatile-selector
exits on entries in two of many maps:
- crashed spec.m03Labels,spec.m19Labels
- no-effect metadata.annotations,metadata.labels,spec.m02Labels,spec.m04Labels,spec.m05Labels,spec.m06Labels,spec.m07Labels,spec.m08Labels,spec.m09Labels,spec.m10Labels,spec.m11Labels,spec.m12Labels,spec.m13Labels,spec.m14Labels,spec.m15Labels,spec.m16Labels,spec.m17Labels,spec.m18Labels,spec.m20Labels,spec.m21Labels,spec.m22Labels,spec.m23Labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
exits once for no reason:
- crashed controller-crash
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
exits when a map is emptied:
- crashed spec.extraLabels
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
exits when a write fails:
- crashed lost-update
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
fails, and exits on any map but the one that is asked for:
- needs-application *
- not-asked *
- nothing-to-judge blind-watch,controller-crash,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift
fights another controller over a selector:
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge dangling-placement,leaked-child,needless-rollout,stuck-deletion
fights on a timer, in a run too short to show it:
- not-asked *
- nothing-to-judge controller-crash,dangling-placement,forbidden-request,foreign-metadata-lost,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift
flaps for one value, and misses another:
- no-effect spec.flap
- not-asked *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
generates its password on every reconcile:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
gives the child of every instance one name:
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
hangs for good on one map:
- crashed spec.route.labels
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
has CRDs and no workload:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
has a checksum of its settings:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
has a cluster-scoped kind:
- no-effect metadata.annotations
- nothing-to-judge *,controller-fight,dangling-placement,leaked-child,stuck-deletion
has a digest of the namespace in a cluster-wide name:
- not-attributed *
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
has a heartbeat in its status:
- controller-error *
- nothing-to-judge broken-install,controller-crash,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
has a late child, and a previous release that installs nothing:
- install-failed *
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
has its certificate from a Job:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
- rejected spec.extraLabels
has its certificate from cert-manager:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
- rejected metadata.labels,spec.extraLabels
has its webhooks switched off:
- left-out *
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
has maps under open names and where there is no schema:
- no-effect metadata.annotations,metadata.labels
- no-value spec.raw
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
has no time for its fields:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
- time-limit spec.debug
is copied a version once:
- not-asked *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
is held up if it loses all its children at once:
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,volatile-selector
is killed in the middle of a request:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
is ready once, and for ever:
- controller-error *
- needs-application wrong-status
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object,wrong-status
keeps a pod that has failed:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector
keeps its data, and the password to it:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,needless-rollout,selector-outage,selector-overlap,unrepaired-drift,volatile-selector
keeps its instances apart, but for a Service that they share:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,leaked-child,needless-rollout,stuck-deletion
keeps its password in memory:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge *,blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
keeps its password, and renews its certificate:
- no-effect metadata.annotations,metadata.labels
- not-served foreign-object-changed
- nothing-to-judge *,blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,lost-update,lost-volume,missed-rollout,name-clash,selector-outage,stale-child,stale-field,sticky-field,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
keeps old revisions of a child:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
keeps to what it read at its start:
- not-asked *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,instance-leak,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
leaves a broken pod to its StatefulSet:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object,wrong-status
leaves children behind:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,needless-rollout,selector-outage,unrepaired-drift
leaves one of the samples alone:
- no-effect metadata.annotations
- not-served *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
leaves the namespace out of a cluster-wide name:
- not-attributed *
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
leaves the rollout to Reloader:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
lets its password go before its volumes:
- not-served foreign-object-changed
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,selector-outage,stale-child,stale-field,sticky-field,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
logs a failed connection to its pod without naming the instance:
- needs-application stuck-deletion
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,needless-rollout,selector-outage,stale-child,stale-field,sticky-field,unrepaired-drift
logs that its database has no leader:
- controller-error *
- inconclusive late-update
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
makes a StatefulSet that can create no pod:
- inconclusive late-update
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,stuck-deletion,unrepaired-drift
- pods-fail *
makes a child in another namespace:
- no-effect metadata.annotations
- not-attributed *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
makes its faulty child seconds after the first:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
makes its own certificate:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
- rejected spec.extraLabels
makes one child again, and not the other:
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,volatile-selector
maps inside lists that the sample lacks:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,stuck-deletion,unrepaired-drift
may not list the pods that it needs for a repair:
- inconclusive dangling-selector
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion
metadata changes are filtered out:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
metadata changes wait for a timer:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
mounts its settings with a subPath:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
mounts settings that its application reloads:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
names a child by its content:
- no-effect metadata.annotations,metadata.labels
- not-served selector-overlap
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,volatile-selector
needs a Secret to clean up:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,needless-rollout,selector-outage,selector-overlap,unrepaired-drift,volatile-selector
needs a child to clean up:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,needless-rollout,selector-outage,selector-overlap,unrepaired-drift,volatile-selector
never gets back a child that has lost the cache's label:
- no-effect metadata.annotations,metadata.labels
- not-served selector-overlap
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,volatile-selector
never gets past a restore from a made-up source:
- install-failed spec.initFrom.labels
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
never recovers from an outage:
- controller-error *
- needs-application wrong-status
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object,wrong-status
never settles for one map:
- never-settled spec.busy.labels
- not-asked *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
never updates anything that a map propagates to:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,volatile-selector
new release changes nothing that runs:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,foreign-metadata-lost,hot-loop,leaked-child,stuck-deletion,unrepaired-drift
new release exits on an instance of the previous release:
- crashed *
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
new release relabels the pods, and drops a child:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,foreign-metadata-lost,hot-loop,leaked-child,stuck-deletion,unrepaired-drift
new release selects on more labels:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,foreign-metadata-lost,hot-loop,leaked-child,stuck-deletion,unrepaired-drift
notes in the Widget that it has been handled:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
old value is kept as a record:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
one field's update carries another's:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,stuck-deletion,unrepaired-drift
one map takes another's place, and one breaks the install:
- install-failed spec.broken.labels
- no-effect metadata.annotations,metadata.labels,spec.unusedLabels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
- rejected spec.refusedLabels
one of Kubernetes' types is copied once:
- not-asked *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,stuck-deletion,unrepaired-drift
only a second sample shows the fault:
- no-value spec.raw
- not-asked *
- nothing-to-judge blind-watch,controller-crash,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,volatile-selector
only passes the name of a Secret on, and stamps its start:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,volatile-selector,wrong-status
optional child comes and goes, and an update leaves a backup:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
optional child is never deleted:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,selector-overlap,stale-field,sticky-field,stuck-deletion,unrepaired-drift,volatile-selector
optional child is settled at the first reconcile:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
panics on a block whose map is empty:
- not-asked *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
panics on a deletion, and recovers:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,needless-rollout,selector-outage,selector-overlap,unrepaired-drift,volatile-selector
panics on a value:
- crashed spec.debug
- not-asked *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
panics on a write to a nil map:
- crashed spec.storage.labels
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
panics on an optional block that lacks a field:
- crashed spec.backup.target
- not-asked *
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,volatile-selector
panics on an update, and carries on:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
panics on an update, and does not say over what:
- crashed metadata.annotations
- no-effect metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,sticky-field,stuck-deletion,unrepaired-drift,volatile-selector
panics on every install, after its work:
- controller-error *
- inconclusive late-update
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
passes its settings through the environment:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
polls on a timer that is slower than its retries:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,volatile-selector,wrong-status
prunes one volume too many:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,missed-rollout,name-clash,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
prunes the volumes of the members that leave:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,missed-rollout,name-clash,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
records an update before it makes it:
- controller-error *
- inconclusive lost-update
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
removes its finalizer although the clean-up has failed:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
replaces a pod that has failed:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector
replaces its child's labels on a timer, and copies nothing:
- no-effect metadata.annotations,metadata.labels
- not-served selector-overlap
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,forbidden-request,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,volatile-selector
replaces its child's metadata, and makes the other once:
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge controller-fight,dangling-placement,leaked-child,needless-rollout,stuck-deletion
replaces its own pods only once its database answers:
- inconclusive late-update
- needs-application *,metadata.labels
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
reports what its pods do:
- controller-error *
- needs-application wrong-status
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object,wrong-status
reports what its pods do on a timer:
- controller-error *
- needs-application wrong-status
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object,wrong-status
restores only at creation:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
retries only after a pause:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
returns every error:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
role allows no update:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
role does not allow an optional child:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,volatile-selector
rolls its pods only once they are healthy:
- controller-error *
- inconclusive late-update
- needs-application spec.podLabels
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,stuck-deletion,unrepaired-drift
says in its status that a name is too long:
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
scales down what another controller's Service selects:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge dangling-placement,forbidden-request,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,stale-child,stale-field,sticky-field,stuck-deletion
- unsupported selector-overlap
schema says that the field is fixed:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,volatile-selector
- rejected spec.fixed.labels
schema says that the value is fixed:
- not-asked *
- nothing-to-judge blind-watch,controller-crash,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,volatile-selector
- rejected spec.zone
selector is wrong from the start:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift
selector moves once the pods have rolled:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,stuck-deletion,unrepaired-drift
selectors miss for good reasons:
- inconclusive dangling-selector
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,stuck-deletion,unrepaired-drift
selectors move before the pods:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,stuck-deletion,unrepaired-drift
selects every instance's pods, and avoids none:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,leaked-child,needless-rollout,stuck-deletion
serves nothing once it has been restarted:
- cut-off *,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,volatile-selector
- no-effect metadata.annotations
- not-served metadata.labels
serves one instance in a namespace:
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge controller-fight,dangling-placement,leaked-child,needless-rollout,stuck-deletion
serves one name only:
- not-asked *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,instance-leak,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
shuffles its arguments for a while after each start:
- not-asked *
- nothing-to-judge *,controller-crash,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,immutable-change,instance-leak,late-update,leaked-child,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift
shuffles its arguments on every reconcile:
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,leaked-child,needless-rollout,selector-outage,stuck-deletion
skips three Services while its own hash is unchanged:
- inconclusive dangling-selector
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion
some scalars count only at creation:
- no-effect metadata.annotations,metadata.labels,spec.unused
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
sound but noisy:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement
stamps its child on every reconcile:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
stamps the pods with its start:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,selector-outage,stuck-deletion,unrepaired-drift
stores another version:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
takes a fixed node port:
- not-asked *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,instance-leak,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,volatile-selector
- unsupported selector-overlap
takes one child as proof of the other:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,selector-outage,stuck-deletion,unrepaired-drift
takes updates only once its database answers, and logs its address:
- needs-application *
- no-effect metadata.annotations
- nothing-to-judge blind-watch,controller-crash,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,needless-rollout,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,volatile-selector
takes what it first sees as done:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
tells each pod its peers:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,missed-rollout,name-clash,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
tells each pod the number of replicas:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,missed-rollout,name-clash,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
tries in a dry run what Kubernetes then creates:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,stuck-deletion,unrepaired-drift
trusts its cache with a generated name:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
value goes stale inside a Secret:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
waits in its finalizer for its database:
- needs-application stuck-deletion
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
waits in its finalizer for the pods of all instances:
- no-effect metadata.annotations
- not-served *
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,unrepaired-drift
watches all that it reads and writes:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,volatile-selector,wrong-status
watches its own namespace only:
- no-effect metadata.annotations
- not-attributed *
- nothing-to-judge controller-fight,dangling-placement,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,stuck-deletion,unrepaired-drift
watches its own workload by its labels:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
watches one namespace, and no Secret in it:
- cut-off blind-watch,broken-install,controller-crash,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
watches only its custom resource:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,volatile-selector,wrong-status
watches what others opt in, and creates before it updates:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
workload is replaced when its selector changes:
- no-effect metadata.annotations
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,stuck-deletion,unrepaired-drift
writes its notes only on an install:
- no-effect metadata.annotations
- not-triggered metadata.labels
- nothing-to-judge controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,needless-rollout,selector-outage,selector-overlap,stuck-deletion,unrepaired-drift,volatile-selector
writes over whatever has its child's name:
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
writes the time to its status:
- controller-error *
- inconclusive late-update
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
