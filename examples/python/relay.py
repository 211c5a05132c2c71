"""What the faulty and the sound Relay operator share: the children that a Relay should have."""

import functools
import json
from collections.abc import Iterable, Mapping
from typing import Any

import kopf
from kubernetes import client, config, dynamic

Manifest = dict[str, Any]


def config_map(name: str, spec: Mapping[str, Any]) -> Manifest:
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name},
        "data": {"labels.json": json.dumps(spec.get("metricLabels", {}), sort_keys=True)},
    }


def deployment(name: str, spec: Mapping[str, Any], topics: Iterable[str]) -> Manifest:
    identity = {"app.kubernetes.io/name": "relay", "app.kubernetes.io/instance": name}
    container = {"name": "relay", "image": "registry.example/relay:1.0", "args": [f"--topic={topic}" for topic in topics]}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "selector": {"matchLabels": identity},
            "template": {"metadata": {"labels": {**spec.get("metricLabels", {}), **identity}}, "spec": {"containers": [container]}},
        },
    }


@functools.cache
def _cluster() -> Any:
    config.load_config()
    return dynamic.DynamicClient(client.ApiClient())


def _objects(child: Manifest) -> Any:
    return _cluster().resources.get(api_version=child["apiVersion"], kind=child["kind"])


def stored(child: Manifest, namespace: str | None) -> Manifest | None:
    try:
        return dict(_objects(child).get(name=child["metadata"]["name"], namespace=namespace).to_dict())
    except dynamic.exceptions.NotFoundError:
        return None


def apply(child: Manifest, namespace: str | None) -> None:
    """Makes a child as described, whether or not it exists."""
    kopf.append_owner_reference(child)
    _objects(child).server_side_apply(body=child, namespace=namespace, field_manager="relay-operator", force_conflicts=True)
