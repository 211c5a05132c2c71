package com.example.journal;

import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.HashMap;
import java.util.Map;

/** The custom resource. */
@Group("example.com")
@Version("v1")
public class Journal extends CustomResource<Journal.Spec, Void> implements Namespaced {
  /** What its user writes. */
  public static class Spec {
    public Map<String, String> podAnnotations = new HashMap<>();
  }
}
