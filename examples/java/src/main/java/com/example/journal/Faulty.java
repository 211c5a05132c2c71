package com.example.journal;

import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.api.reconciler.dependent.Dependent;
import io.javaoperatorsdk.operator.processing.dependent.kubernetes.KubernetesDependent;

/** The Journal operator with a fault that only a restart shows. Compare it with {@link Sound}. */
@ControllerConfiguration(dependents = @Dependent(type = Faulty.Workload.class))
public class Faulty implements Reconciler<Journal> {
  /**
   * Fault: the StatefulSet does not have the label that its informer selects on. The SDK remembers
   * what it has just created, so all is well until the operator is restarted.
   */
  @KubernetesDependent(labelSelector = "app.kubernetes.io/managed-by=journal-operator")
  public static class Workload extends JournalSet {}

  @Override
  public UpdateControl<Journal> reconcile(Journal journal, Context<Journal> context) {
    return UpdateControl.noUpdate();
  }

  public static void main(String[] args) throws InterruptedException {
    JournalSet.run(new Faulty());
  }
}
