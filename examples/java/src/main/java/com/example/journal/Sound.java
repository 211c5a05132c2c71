package com.example.journal;

import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.api.reconciler.dependent.Dependent;
import io.javaoperatorsdk.operator.processing.dependent.kubernetes.KubernetesDependent;

/** The Journal operator as it should be. Compare it with {@link Faulty}. */
@ControllerConfiguration(dependents = @Dependent(type = Sound.Workload.class))
public class Sound implements Reconciler<Journal> {
  /** With no selector, the informer shows the StatefulSet whatever its labels. */
  @KubernetesDependent
  public static class Workload extends JournalSet {}

  @Override
  public UpdateControl<Journal> reconcile(Journal journal, Context<Journal> context) {
    return UpdateControl.noUpdate();
  }

  public static void main(String[] args) throws InterruptedException {
    JournalSet.run(new Sound());
  }
}
