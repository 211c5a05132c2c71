"""The Relay operator as it should be. Compare it with faulty.py."""

from typing import Any

import kopf

import relay


@kopf.on.create("example.com", "relays")
@kopf.on.update("example.com", "relays")
@kopf.on.resume("example.com", "relays")
def reconcile(body: kopf.Body, **_: Any) -> None:
    name, namespace, spec = body["metadata"]["name"], body.metadata.namespace, body.spec
    relay.apply(relay.config_map(name, spec), namespace)
    relay.apply(relay.deployment(name, spec, sorted(set(spec.get("topics", [])))), namespace)
