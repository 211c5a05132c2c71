"""The Relay operator with two faults that only a restart shows. Compare it with sound.py."""

from typing import Any

import kopf

import relay


@kopf.on.create("example.com", "relays")
@kopf.on.update("example.com", "relays")
@kopf.on.resume("example.com", "relays")
def reconcile(body: kopf.Body, **_: Any) -> None:
    name, namespace, spec = body["metadata"]["name"], body.metadata.namespace, body.spec
    settings = relay.config_map(name, spec)
    # Fault: a set of strings has a different order in every process, so the arguments change on each restart.
    workload = relay.deployment(name, spec, set(spec.get("topics", [])))

    # Fault: the ConfigMap is taken as proof that the pods have their labels too. If the
    # operator is killed between the two writes, the pods never get the labels.
    old_settings, old_workload = relay.stored(settings, namespace), relay.stored(workload, namespace)
    if old_settings and old_workload and old_settings["data"] == settings["data"]:
        workload["spec"]["template"]["metadata"]["labels"] = old_workload["spec"]["template"]["metadata"]["labels"]

    relay.apply(settings, namespace)
    relay.apply(workload, namespace)
