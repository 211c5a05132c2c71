package com.example.journal;

import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.api.model.apps.StatefulSetBuilder;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.processing.dependent.Matcher;
import io.javaoperatorsdk.operator.processing.dependent.kubernetes.CRUDKubernetesDependentResource;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** What the faulty and the sound operator share: the StatefulSet that a Journal should have. */
public abstract class JournalSet extends CRUDKubernetesDependentResource<StatefulSet, Journal> {
  private static final String RESTARTED = "kubectl.kubernetes.io/restartedAt";

  protected JournalSet() {
    super(StatefulSet.class);
  }

  @Override
  protected StatefulSet desired(Journal journal, Context<Journal> context) {
    var name = journal.getMetadata().getName();
    var identity = Map.of("app.kubernetes.io/name", "journal", "app.kubernetes.io/instance", name);
    var annotations = new HashMap<>(journal.getSpec().podAnnotations);
    return new StatefulSetBuilder()
        .withNewMetadata()
        .withName(name).withNamespace(journal.getMetadata().getNamespace()).withLabels(identity)
        .endMetadata()
        .withNewSpec()
        .withReplicas(1).withServiceName(name)
        .withNewSelector().withMatchLabels(identity).endSelector()
        .withNewTemplate()
        .withNewMetadata().withLabels(identity).withAnnotations(annotations).endMetadata()
        .withNewSpec()
        .addNewContainer().withName("journal").withImage("registry.example/journal:1.0").endContainer()
        .endSpec()
        .endTemplate()
        .endSpec()
        .build();
  }

  /** The SDK's own comparison ignores an annotation that is no longer wanted. */
  @Override
  public Matcher.Result<StatefulSet> match(StatefulSet actual, Journal journal, Context<Journal> context) {
    var wanted = desired(journal, context);
    // An update replaces the whole spec, and would undo `kubectl rollout restart`. The time comes from
    // `actual`: a second look at the cache may be newer, and the update would then write the older object back.
    var restarted = podAnnotations(actual).get(RESTARTED);
    if (restarted != null) {
      wanted = new StatefulSetBuilder(wanted).editSpec().editTemplate().editMetadata()
          .addToAnnotations(RESTARTED, restarted)
          .endMetadata().endTemplate().endSpec().build();
    }
    return Matcher.Result.computed(podAnnotations(wanted).equals(podAnnotations(actual)), wanted);
  }

  private static Map<String, String> podAnnotations(StatefulSet set) {
    return Objects.requireNonNullElse(set.getSpec().getTemplate().getMetadata().getAnnotations(), Map.of());
  }

  static void run(Reconciler<Journal> reconciler) throws InterruptedException {
    var operator = new Operator();
    operator.register(reconciler);
    operator.start();
    Thread.currentThread().join();
  }
}
