Widget's label overwrites the cache's:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
Widget's labels go into a workload's selector:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
Widget's labels reach the selector and never the pods:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
a deployment tool's label overwrites the operator's own:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
a rejected request does not matter:
- controller-error *
- inconclusive late-update
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
acts on a built-in kind:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
adds a mount on update, and its volume only at creation:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
adds its finalizer after the child that needs it:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,hot-loop,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
adds to a name that may be too long:
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
adopts on request:
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
annotations are merged into the old ones:
- no-effect metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
applies nothing until the last rollout is done:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object,wrong-status
asks for a kind that is not there:
- controller-error *
- inconclusive late-update
- missing-kind *
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
begins to block its worker once two instances are up:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,instance-leak,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
blocks for ever after one reconcile, and logs nothing:
- needs-application *
- not-asked *
- nothing-to-judge blind-watch,broken-install,controller-crash,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
blocks for ever on its database after a few attempts:
- needs-application *
- not-asked *
- nothing-to-judge blind-watch,broken-install,controller-crash,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
blocks its only worker after each reconcile:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,instance-leak,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
calls a server only in its finalizer:
- needs-application stuck-deletion
- not-served foreign-object-changed
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
can be paused:
- install-failed spec.paused
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
cannot reach its database, and logs the password:
- inconclusive dangling-selector,late-update
- needs-application *
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
cannot reach its telemetry collector:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
child is only ever created:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
child lacks the label that a list selects on:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
child lacks the label that the cache selects on:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
children are named by their content:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
claim template is left alone:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
cleans up by the beginning of a name:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
cleans up in a finalizer that takes its time:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,hot-loop,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
cleans up what it owns:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
creates a child without end:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
creates its Service once it has no pod to wait for:
- needs-application spec.stopped
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
creates its Service once the pods are ready:
- needs-application spec.runtimeClassName
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
creates nothing while it is paused:
- install-failed spec.paused
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
declines to shrink, and says so:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
default labels are shared between instances:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
deletes its volumes with its password:
- not-served foreign-object-changed
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,selector-outage,stale-child,stale-field,sticky-field,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
does not restore the defaults of a Service:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
drops the error of a conflict that it does not see:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
drops the error of an update:
- not-triggered lost-update
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
every field is applied, among noise:
- install-failed spec.childName
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
- rejected spec.fixed
exits on a deletion:
- crashed *,foreign-object-changed
- no-effect metadata.annotations
- not-served foreign-object-changed
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
exits on an update, and its webhook with it:
- crashed metadata.annotations
- no-effect metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
exits on entries in two of many maps:
- crashed spec.m03Labels,spec.m19Labels
- no-effect metadata.annotations,metadata.labels,spec.m02Labels,spec.m04Labels,spec.m05Labels,spec.m06Labels,spec.m07Labels,spec.m08Labels,spec.m09Labels,spec.m10Labels,spec.m11Labels,spec.m12Labels,spec.m13Labels,spec.m14Labels,spec.m15Labels,spec.m16Labels,spec.m17Labels,spec.m18Labels,spec.m20Labels,spec.m21Labels,spec.m22Labels,spec.m23Labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
exits once for no reason:
- crashed controller-crash
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
exits when a map is emptied:
- crashed spec.extraLabels
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
exits when a write fails:
- crashed lost-update
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
fails, and exits on any map but the one that is asked for:
- needs-application *
- not-asked *
- nothing-to-judge blind-watch,broken-install,controller-crash,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
fights another controller over a selector:
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge broken-install,dangling-placement,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unwatched-object,wrong-status
fights on a timer, in a run too short to show it:
- not-asked *
- nothing-to-judge broken-install,controller-crash,dangling-placement,forbidden-request,foreign-metadata-lost,foreign-object-changed,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
flaps for one value, and misses another:
- no-effect spec.flap
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
generates its password on every reconcile:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
gets 404 for a missing kind, and for a missing role:
- controller-error *
- missing-kind *
- nothing-to-judge broken-install,controller-crash,controller-fight,dangling-placement,forbidden-request,foreign-metadata-lost,foreign-object-changed,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
gives its password to the server at every start:
- not-served foreign-object-changed
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,selector-outage,stale-child,stale-field,sticky-field,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
gives the child of every instance one name:
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
gives up when it cannot read the log of a pod:
- controller-error *
- inconclusive late-update
- needs-application spec.skipsCheck
- no-effect spec.image
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
grows its claim only once its application answers:
- inconclusive late-update
- needs-application *,spec.isLarge
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
hangs for good on one map:
- crashed spec.route.labels
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
has CRDs and no workload:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
has a checksum of its settings:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
has a cluster-scoped kind:
- no-effect metadata.annotations
- nothing-to-judge *,broken-install,controller-fight,dangling-placement,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,regenerated-secret,stuck-deletion,stuck-rollout,unwatched-object,wrong-status
has a conversion webhook, and only one version:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
has a digest of the namespace in a cluster-wide name:
- not-attributed *
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
has a heartbeat in its status:
- nothing-to-judge broken-install,controller-crash,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
has a late child, and a previous release that installs nothing:
- install-failed *
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
has a phase that always says ready:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object
has its certificate from a Job:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
- rejected spec.extraLabels
has its certificate from cert-manager:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
- rejected metadata.labels,spec.extraLabels
has its webhooks switched off:
- left-out *
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
has maps under open names and where there is no schema:
- no-effect metadata.annotations,metadata.labels
- no-value spec.raw
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
has no time for its fields:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
- time-limit spec.debug
hits an error before its workload:
- controller-error *
- inconclusive late-update
- needs-application spec.cluster
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
ignores the removal of a field, and needs a field of a block:
- crashed spec.backup
- no-effect metadata.annotations,metadata.labels,spec.backup.target
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
is copied a version once:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
is held up if it loses all its children at once:
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unwatched-object,volatile-selector,wrong-status
is killed in the middle of a request:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
is not ready while its pods roll, or while it is paused:
- install-failed spec.image
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
is ready once, and for ever:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object
is the controller of a child that it does not watch:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
keeps a password that is no longer asked for:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
keeps a pod that has failed:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
keeps an old copy of its child in an annotation:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
keeps its data, and the password to it:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,hot-loop,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
keeps its instances apart, but for a Service that they share:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unwatched-object,wrong-status
keeps its password in memory:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge *,blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
keeps its password, and renews its certificate:
- no-effect metadata.annotations,metadata.labels
- not-served foreign-object-changed
- nothing-to-judge *,blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,lost-update,lost-volume,missed-rollout,name-clash,selector-outage,stale-child,stale-field,sticky-field,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
keeps old revisions of a child:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
keeps the Service of a stopped instance:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
keeps to what it read at its start:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,instance-leak,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
leaves a broken pod to its StatefulSet:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object,wrong-status
leaves children behind:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,hot-loop,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
leaves one of the samples alone:
- no-effect metadata.annotations
- not-served *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
leaves the namespace out of a cluster-wide name:
- not-attributed *
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
leaves the rollout to Reloader:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
lets a user supply the password:
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
lets its password go before its volumes:
- not-served foreign-object-changed
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,selector-outage,stale-child,stale-field,sticky-field,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
logs a failed connection to its pod without naming the instance:
- needs-application stuck-deletion
- not-served foreign-object-changed
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
logs that its database has no leader:
- controller-error *
- inconclusive late-update
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
makes a StatefulSet that can create no pod:
- inconclusive late-update
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
- pods-fail *
makes a child in another namespace:
- no-effect metadata.annotations
- not-attributed *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
makes its faulty child seconds after the first:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
makes its own certificate:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
- rejected spec.extraLabels
makes one child again, and not the other:
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unwatched-object,volatile-selector,wrong-status
maps inside lists that the sample lacks:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
may not list the pods that it needs for a repair:
- inconclusive dangling-selector
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unwatched-object,wrong-status
metadata changes are filtered out:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
metadata changes wait for a timer:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
mounts its settings with a subPath:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
mounts settings that its application reloads:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
names a child by its content:
- no-effect metadata.annotations,metadata.labels
- not-served selector-overlap
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unwatched-object,volatile-selector,wrong-status
needs a Secret to clean up:
- no-effect metadata.annotations
- not-served foreign-object-changed
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,hot-loop,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
needs a child to clean up:
- no-effect metadata.annotations
- not-served foreign-object-changed
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,hot-loop,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
never gets back a child that has lost the cache's label:
- no-effect metadata.annotations,metadata.labels
- not-served selector-overlap
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-object-changed,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unwatched-object,volatile-selector,wrong-status
never gets past a restore from a made-up source:
- install-failed spec.initFrom.labels
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
never recovers from an outage:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object
never resizes its claim:
- install-failed spec.size
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
never settles for one map:
- never-settled spec.busy.labels
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
never updates a pod spec:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
never updates anything that a map propagates to:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
never updates the pods that its Service waits for:
- needs-application spec.runtimeClassName
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
new release changes nothing that runs:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,regenerated-secret,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
new release exits on an instance of the previous release:
- crashed *
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
new release relabels the pods, and drops a child:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,regenerated-secret,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
new release selects on more labels:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,regenerated-secret,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
notes in the Widget that it has been handled:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
old value is kept as a record:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
one field's update carries another's:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
one map takes another's place, and one breaks the install:
- install-failed spec.broken.labels
- no-effect metadata.annotations,metadata.labels,spec.unusedLabels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
- rejected spec.refusedLabels
one of Kubernetes' types is copied once:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
only a second sample shows the fault:
- no-value spec.raw
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
only passes the name of a Secret on, and stamps its start:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,volatile-selector,wrong-status
optional child comes and goes, and an update leaves a backup:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
optional child is never deleted:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
optional child is settled at the first reconcile:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
panics on a block that lacks a field:
- no-effect spec.proxy.labels
- not-asked *
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
panics on a block whose map is empty:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
panics on a deletion, and recovers:
- no-effect metadata.annotations
- not-served foreign-object-changed
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,hot-loop,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
panics on a value:
- crashed spec.debug
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
panics on a write to a nil map:
- crashed spec.storage.labels
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
panics on an optional block that lacks a field:
- crashed spec.backup.target
- not-asked *
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
panics on an update, and carries on:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
panics on an update, and does not say over what:
- crashed metadata.annotations
- no-effect metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
panics on every install, after its work:
- controller-error *
- inconclusive late-update
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
passes its settings through the environment:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
pauses for long between its members:
- needs-application metadata.labels
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
polls on a timer that is slower than its retries:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,volatile-selector,wrong-status
prunes one volume too many:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,missed-rollout,name-clash,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
prunes the volumes of the members that leave:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,missed-rollout,name-clash,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
reaches the default time limit:
- no-effect metadata.annotations
- not-served foreign-object-changed
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,hot-loop,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
- time-limit spec.debug
records an update before it makes it:
- not-triggered lost-update
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
removes its finalizer although the clean-up has failed:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
replaces a lost member after a failover:
- no-effect metadata.annotations
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-object-changed,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unwatched-object,wrong-status
replaces a pod that has failed:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
replaces its child's labels on a timer, and copies nothing:
- no-effect metadata.annotations,metadata.labels
- not-served selector-overlap
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-object-changed,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
replaces its child's metadata, and makes the other once:
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unwatched-object,wrong-status
replaces its own pods only once its database answers:
- inconclusive late-update
- needs-application *,metadata.labels
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
replaces no member:
- no-effect metadata.annotations
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-object-changed,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unwatched-object,wrong-status
replaces only a ready pod of its StatefulSet:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object,wrong-status
reports what its pods do:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object
reports what its pods do on a timer:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,unrepaired-drift,unwatched-object
restores only at creation:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
retries only after a pause:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
returns every error:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
role allows no update:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
role does not allow an optional child:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
rolls its pods only once they are healthy:
- controller-error *
- inconclusive late-update
- needs-application spec.podLabels
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
says in its status that a name is too long:
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
scales down what another controller's Service selects:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,dangling-placement,forbidden-request,foreign-object-changed,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unwatched-object,wrong-status
- unsupported selector-overlap
schema says that the field is fixed:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
- rejected spec.fixed.labels
schema says that the value is fixed:
- not-asked *
- nothing-to-judge blind-watch,broken-install,controller-crash,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
- rejected spec.zone
selector is wrong from the start:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
selector moves once the pods have rolled:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
selectors miss for good reasons:
- inconclusive dangling-selector
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
selectors move before the pods:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
selects every instance's pods, and avoids none:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unwatched-object,wrong-status
sends its Service to a named port:
- nothing-to-judge broken-install,controller-crash,controller-fight,dangling-placement,forbidden-request,foreign-metadata-lost,foreign-object-changed,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
sends its Service to a port that the pods do not have:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,forbidden-request,foreign-metadata-lost,foreign-object-changed,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
serves nothing once it has been restarted:
- cut-off *,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
- no-effect metadata.annotations
- not-served metadata.labels
serves one instance in a namespace:
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unwatched-object,wrong-status
serves one name only:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,instance-leak,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
shuffles its arguments for a while after each start:
- not-asked *
- nothing-to-judge *,broken-install,controller-crash,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
shuffles its arguments on every reconcile:
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unwatched-object,wrong-status
skips three Services while its own hash is unchanged:
- inconclusive dangling-selector
- no-effect metadata.annotations
- not-served selector-overlap
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unwatched-object,wrong-status
some scalars count only at creation:
- no-effect metadata.annotations,metadata.labels,spec.unused
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
sound but noisy:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,lost-update,lost-volume,name-clash,regenerated-secret,stuck-rollout,unwatched-object,wrong-status
stamps its child on every reconcile:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
stamps the pods with its start:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
stops with a warning at a name that does not exist:
- install-failed spec.scaler
- not-asked *
- nothing-to-judge blind-watch,broken-install,controller-crash,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
stores another version:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
takes a fixed node port:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-object-changed,instance-leak,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unwatched-object,volatile-selector,wrong-status
- unsupported selector-overlap
takes its first member as the sign of a whole install:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
takes one child as proof of the other:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
takes updates only once its database answers, and logs its address:
- needs-application *
- no-effect metadata.annotations
- nothing-to-judge blind-watch,broken-install,controller-crash,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
takes what it first sees as done:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
tells each pod its peers:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,missed-rollout,name-clash,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
tells each pod the number of replicas:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,missed-rollout,name-clash,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
tries in a dry run what Kubernetes then creates:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
trusts its cache with a generated name:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
updates its next member only once the first answers:
- inconclusive late-update
- needs-application *,metadata.labels
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
updates one field of a pod spec:
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
updates one workload at a time:
- needs-application spec.runtimeClassName
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
value goes stale inside a Secret:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
waits far longer before it replaces its last member:
- inconclusive unrepaired-drift
- no-effect metadata.annotations
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-object-changed,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unwatched-object,wrong-status
waits for each member that exists already:
- inconclusive lost-update
- needs-application *,lost-update
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
waits for its pods to report to it:
- needs-application metadata.labels
- not-asked *
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
waits in its finalizer for its database:
- needs-application stuck-deletion
- no-effect metadata.annotations
- not-served foreign-object-changed
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
waits in its finalizer for the pods of all instances:
- no-effect metadata.annotations
- not-served *,foreign-object-changed
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
watches all that it reads and writes:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,volatile-selector,wrong-status
watches its own namespace only:
- no-effect metadata.annotations
- not-attributed *
- nothing-to-judge broken-install,controller-fight,dangling-placement,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
watches its own workload by its labels:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
watches no child, but comes back on a timer after an install:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
watches one namespace, and no Secret in it:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,volatile-selector,wrong-status
watches only its custom resource:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,volatile-selector,wrong-status
watches what others opt in, and creates before it updates:
- no-effect metadata.annotations,metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
workload is replaced when its selector changes:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
writes its notes only on an install:
- no-effect metadata.annotations
- not-triggered metadata.labels
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,hot-loop,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
writes its status only when a rollout begins or ends:
- nothing-to-judge blind-watch,broken-install,controller-fight,dangling-placement,dangling-selector,forbidden-request,foreign-metadata-lost,foreign-object-changed,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,wrong-status
writes over whatever has its child's name:
- nothing-to-judge blind-watch,controller-fight,dangling-placement,dangling-reference,dangling-selector,forbidden-request,foreign-metadata-lost,hot-loop,immutable-change,instance-leak,late-update,leaked-child,lost-update,lost-volume,missed-rollout,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stale-child,stale-field,sticky-field,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
writes the time to its status:
- no-effect metadata.annotations
- nothing-to-judge broken-install,controller-fight,dangling-placement,dangling-reference,dangling-selector,foreign-metadata-lost,foreign-object-changed,leaked-child,lost-update,lost-volume,missed-rollout,name-clash,needless-rollout,regenerated-secret,selector-outage,selector-overlap,stuck-deletion,stuck-rollout,unrepaired-drift,unwatched-object,volatile-selector,wrong-status
